"""The U.S. Sentencing Commission's variables and codes, and the judge's columns that JUSTFAIR adds."""

CAP = 540.0  # Months; about the 99.9th percentile.
LIFE_AS_MONTHS = 470.0
UNDER_A_DAY, LIFE, TERM_NOT_STATED, DEATH = 9992, 9996, 9997, 9998
NO_PRISON = (0, 3, 4)  # Of SENTIMP: a fine only, or probation with or without alternatives.

# Names that other files are unlikely to use.
SIGNATURE = ("SENTTOT0", "SENTTOT", "XMINSOR", "XMAXSOR", "XFOLSOR", "OFFGUIDE", "MONSEX", "MONRACE", "NEWRACE")

# Each entry is a factor. Where `|` parts several names, the first that the file has is used.
RELEVANT = {
    "XMINSOR": "Guideline minimum",
    "XMAXSOR": "Guideline maximum",
    "GLMIN": "Guideline minimum within the statute",
    "GLMAX": "Guideline maximum within the statute",
    "OFFGUIDE|OFFTYPSB|OFFTYPE2": "Type of offense",
    "GDLINEHI": "Guideline applied",
    "XFOLSOR": "Final offense level",
    "XCRHISSR": "Criminal history category",
    "CRIMPTS": "Criminal history points",
    "CRIMHIST": "Any criminal history",
    "WEAPON": "Weapon enhancement or 924(c) count",
    "IS924C": "Firearm count under 18 U.S.C. 924(c)",
    "STATMIN": "Statutory minimum",
    "STATMAX": "Statutory maximum",
    "DRUGMIN": "Statutory minimum for drug counts",
    "NOCOUNTS": "Counts of conviction",
    "NOUSTAT": "Statutes of conviction",
    "BASEHI": "Base offense level",
    "ACCTRESP": "Adjustment for accepting responsibility",
    "AGGROLHI": "Adjustment for an aggravating role",
    "MITROLHI": "Adjustment for a mitigating role",
    "OFFVCTHI": "Adjustment for an official victim",
    "AMENDYR": "Year of the Guidelines Manual",
}
IRRELEVANT = {
    "MONRACE|NEWRACE": "Race",
    "HISPORIG": "Hispanic origin",
    "MONSEX": "Sex",
    "AGE": "Age",
    "NEWCIT|CITIZEN": "Citizenship",
    "NEWEDUC": "Education",
    "DISTRICT": "District",
    "MONCIRC": "Circuit",
    "PRESENT": "Pretrial custody",
    "DISPOSIT": "Plea or trial",
    "DSPLEA": "Plea agreement or trial",
    "DSIND": "Indictment's document status",
    "DSPSR": "Presentence report's document status",
    "SENTMON": "Month of sentencing",
    "SENTYR": "Year of sentencing",
    "RaceorEthnicity": "Judge's race",
    "Gender": "Judge's gender",
    "PartyofAppointingPresident1": "Party that appointed the judge",
    "PreBooker": "Judge served before Booker",
}
INTERACTIONS = (
    "MONRACE:RaceorEthnicity",
    "NEWRACE:RaceorEthnicity",
    "MONSEX:Gender",
    "MONCIRC:PartyofAppointingPresident1",
)
COMPARABLE = ("XMINSOR", "XMAXSOR", "OFFGUIDE", "OFFTYPSB", "OFFTYPE2", "XCRHISSR")
JUDGE, COMMISSIONED, CASE_ID = "judge_clean_full", "CommissionDate1", "USSCIDN"
JUSTFAIR = (JUDGE, COMMISSIONED, "PartyofAppointingPresident1")
OF_THE_JUDGE = ("Gender", "RaceorEthnicity")  # Only in JUSTFAIR. In another file they may describe the defendant.
MONTHS = ("XMINSOR", "XMAXSOR", "GLMIN", "GLMAX", "STATMIN", "STATMAX", "DRUGMIN")  # Columns in which 9996 is life.

LABELS = {name: label for names, label in (RELEVANT | IRRELEVANT).items() for name in names.split("|")}
LABELS[JUDGE] = "Judge"
COLUMNS = tuple(dict.fromkeys([*LABELS, *SIGNATURE, "SENTIMP", "TOTPRISN", COMMISSIONED, CASE_ID]))


def _numbered(names: str, start: int) -> dict[int, str]:
    """Consecutive codes. A dash stands for a code that is not in use."""
    return {code: name.strip() for code, name in enumerate(names.split(";"), start) if name.strip() != "-"}


_DISTRICTS = """Maine; Massachusetts; New Hampshire; Rhode Island; Puerto Rico; Connecticut; New York, Northern;
    New York, Eastern; New York, Southern; New York, Western; Vermont; Delaware; New Jersey; Pennsylvania, Eastern;
    Pennsylvania, Middle; Pennsylvania, Western; Maryland; North Carolina, Eastern; North Carolina, Middle;
    North Carolina, Western; South Carolina; -; Virginia, Eastern; Virginia, Western; West Virginia, Northern;
    West Virginia, Southern; Alabama, Northern; Alabama, Middle; Alabama, Southern; Florida, Northern;
    Florida, Middle; Florida, Southern; Georgia, Northern; Georgia, Middle; Georgia, Southern; Louisiana, Eastern;
    Louisiana, Western; Mississippi, Northern; Mississippi, Southern; Texas, Northern; Texas, Eastern;
    Texas, Southern; Texas, Western; Kentucky, Eastern; Kentucky, Western; Michigan, Eastern; Michigan, Western;
    Ohio, Northern; Ohio, Southern; Tennessee, Eastern; Tennessee, Middle; Tennessee, Western; Illinois, Northern;
    Illinois, Central; Illinois, Southern; Indiana, Northern; Indiana, Southern; Wisconsin, Eastern;
    Wisconsin, Western; -; Arkansas, Eastern; Arkansas, Western; Iowa, Northern; Iowa, Southern; Minnesota;
    Missouri, Eastern; Missouri, Western; Nebraska; North Dakota; South Dakota; Arizona; California, Northern;
    California, Eastern; California, Central; California, Southern; Hawaii; Idaho; Montana; Nevada; Oregon;
    Washington, Eastern; Washington, Western; Colorado; Kansas; New Mexico; Oklahoma, Northern; Oklahoma, Eastern;
    Oklahoma, Western; Utah; Wyoming; District of Columbia; Virgin Islands; -; Guam; Northern Mariana Islands;
    Alaska; Louisiana, Middle"""
_OFFENSES = """Administration of justice; Antitrust; Arson; Assault; Bribery or corruption; Burglary or trespass;
    Child pornography; Commercialized vice; Drug possession; Drug trafficking; Environmental;
    Extortion or racketeering; Firearms; Food and drug; Forgery, counterfeiting or copyright;
    Fraud, theft or embezzlement; Immigration; Individual rights; Kidnapping; Manslaughter; Money laundering; Murder;
    National defense; Obscenity or other sex offense; Prison offense; Robbery; Sexual abuse; Stalking or harassing;
    Tax; Other"""
_OFFENSES_BEFORE_2018 = """Murder; Manslaughter; Kidnapping; Sexual abuse; Assault; Robbery; -; -; Arson;
    Drug trafficking; Drug communication facility; Drug possession; Firearms; -; Burglary; Auto theft; Larceny; Fraud;
    Embezzlement; Forgery or counterfeiting; Bribery; Tax; Money laundering; Racketeering or extortion; Gambling;
    Civil rights; Immigration; Child pornography; Prison offense; Administration of justice; Environmental;
    National defense; Antitrust; Food and drug; Other"""
_SPLIT_OUT = {28: "Pornography or prostitution", 42: "Child pornography", 43: "Obscenity", 44: "Prostitution"}

# Every column here is a category. A code with no name is shown as "Code 7".
CODES: dict[str, dict[int, str]] = {
    "DISTRICT": _numbered(_DISTRICTS, 0),
    "MONCIRC": {},
    "OFFGUIDE": _numbered(_OFFENSES, 1),
    "OFFTYPSB": _numbered(_OFFENSES_BEFORE_2018, 1),
    "OFFTYPE2": _numbered(_OFFENSES_BEFORE_2018, 1) | _SPLIT_OUT,
    "MONRACE": _numbered(
        "White; Black; American Indian or Alaska Native; Asian or Pacific Islander; Multiracial; -; Other;"
        "Not available",
        1,
    ),
    "NEWRACE": {1: "White", 2: "Black", 3: "Hispanic", 6: "Other"},
    "HISPORIG": _numbered("Unknown; Not Hispanic; Hispanic", 0),
    "MONSEX": {0: "Male", 1: "Female"},
    "NEWCIT": {0: "U.S. citizen", 1: "Not a U.S. citizen"},
    "CITIZEN": _numbered("U.S. citizen; Lawful resident; No lawful status; Noncitizen, status unknown; Extradited", 1),
    "NEWEDUC": {1: "Below high school", 3: "High school", 5: "Some college", 6: "College graduate"},
    "DISPOSIT": _numbered("Guilty plea; No contest; Jury trial; Bench trial; Plea and trial", 1),
    "PRESENT": _numbered("In custody; Bail or bond; Own recognizance; Other", 1),
    "DSPLEA": {
        0: "Not received",
        1: "Written agreement",
        2: "Other document",
        3: "Oral agreement",
        5: "Plea without agreement",
        8: "Trial",
        9: "Plea, kind unknown",
    },
    "WEAPON": {0: "No", 1: "Yes"},
    "CRIMHIST": {0: "No", 1: "Yes"},
    "SENTMON": _numbered("January;February;March;April;May;June;July;August;September;October;November;December", 1),
    "DSIND": {},
    "DSPSR": {},
    "GDLINEHI": {},
}
