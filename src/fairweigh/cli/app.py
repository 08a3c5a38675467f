"""`fairweigh app`."""

import threading
import webbrowser

from fairweigh.cli.output import say


def app(*, port: int = 0, browser: bool = True) -> None:
    """Open a page on this computer that runs any study.

    Parameters
    ----------
    port
        The port to listen on. 0 takes any that is free.
    browser
        Open the page in the default browser.
    """
    from fairweigh.web.server import launched

    with launched(port) as launch:
        say(f"fairweigh is open at {launch.address}")
        say(
            "Keep this window open while you work. Press Ctrl+C to stop, which deletes the page's copies of your files."
        )
        if browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(launch.opener.as_uri(),), daemon=True).start()
        launch.serve()
