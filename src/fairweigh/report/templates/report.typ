// Every string comes from JSON, and is shown as it stands.
#let report = json(bytes(sys.inputs.report))
#let (ink, soft, rule, blue) = ("#1f2933", "#55606d", "#d9dee4", "#00568a").map(rgb)

#set document(title: report.title, date: none)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 11pt, fill: ink, lang: "en", hyphenate: false, ligatures: false)
#set par(leading: 0.58em, spacing: 0.9em)
#set list(spacing: 0.8em)
#set page(
  paper: "us-letter",
  margin: (x: 0.85in, top: 0.8in, bottom: 0.9in),
  footer: context text(size: 8.5pt, fill: soft, grid(
    columns: (1fr, auto),
    gutter: 2em,
    report.title,
    [Page #counter(page).display() of #counter(page).final().first()],
  )),
)

#show heading: set block(above: 1.3em, below: 0.7em)
#show heading.where(level: 1): it => block(
  width: 100%, above: 1.5em, sticky: true, inset: (bottom: 5pt), stroke: (bottom: 1pt + ink), text(size: 15pt, it),
)
#show heading.where(level: 2): set text(size: 12.5pt)
#show heading.where(level: 3): set text(size: 11pt)
#show outline.entry.where(level: 1): set text(weight: "bold")

// A line may break between boxes, which lets a very long word wrap with no character added to it.
#let wrapping(words) = {
  show regex("\\S{" + str(report.longest_word + 1) + ",}"): it => it.text.clusters().map(box).join()
  words
}
#let titled(one) = block(sticky: true, above: 1.5em, below: 0.6em, text(size: 10.5pt, weight: "bold", one.name + ". " + one.title))
#let captioned(one) = if one.caption != "" { block(above: 0.7em, below: 1.4em, text(size: 9pt, fill: soft, one.caption)) } else { v(0.5em) }
#let barred(color, body, ..style) = block(width: 100%, stroke: (left: 2.5pt + color), ..style, body)

#let grid-of(one) = {
  set text(size: one.size * 1pt, number-width: "tabular")
  set par(leading: 0.45em)
  let cell(words) = if words == "masked" { text(fill: soft, style: "italic", words) } else if words.len() > report.longest_word { wrapping(words) } else { words }
  // A row is kept on one page, unless it is too tall for that.
  set table.cell(breakable: one.rows.any(row => row.any(words => words.len() > 600)))
  table(
    columns: one.shares.map(share => share * 1fr),
    inset: (x, y) => (y: 4.2pt, right: 4pt, left: if x > 0 and one.numeric.at(x - 1) and not one.numeric.at(x) { 9pt } else { 4pt }),
    align: (x, y) => (if one.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    stroke: (x, y) => (bottom: if y == 0 { 0.9pt + ink } else { 0.4pt + rule }, top: if y == 1 { 0.9pt + ink }),
    table.header(repeat: true, ..one.header.map(name => strong(wrapping(name)))),
    ..one.rows.flatten().map(cell),
  )
}

#let shown(one) = if one.kind == "Heading" {
  heading(level: one.level, one.text)
} else if one.kind == "Text" {
  block(sticky: one.leads_on, par(wrapping(one.text)))
} else if one.kind == "Bullets" {
  list(..one.items.map(wrapping))
} else if one.kind == "Finding" {
  barred(blue, inset: (left: 9pt, y: 2pt), spacing: 1.1em, breakable: one.answer.len() > 1500, {
    block(sticky: true, below: 0.55em, text(weight: "bold", fill: blue, one.question))
    wrapping(one.answer)
  })
} else if one.kind == "Note" {
  barred(rgb("#b97a00"), fill: rgb("#fdf6e7"), inset: (x: 8pt, y: 6pt), spacing: 0.5em, breakable: one.text.len() > 1500, text(size: 9.5pt, wrapping(one.text)))
} else if one.kind == "Chart" {
  block(breakable: false, above: 1.5em, {
    titled(one)
    let picture = image.with(bytes(one.svg), format: "svg", alt: one.alt)
    layout(room => {
      let tall = measure(picture(width: room.width)).height > 8.2in
      align(center, if tall { picture(height: 8.2in) } else { picture(width: 100%) })
    })
    captioned(one)
  })
} else {
  let short = one.rows.len() <= 12 and one.rows.flatten().map(str.len).sum(default: 0) < 1200
  block(breakable: not short, above: 1.5em, { titled(one); grid-of(one); captioned(one) })
}

#block(below: 0.8em, text(size: if report.contents { 22pt } else { 17pt }, weight: "bold", report.title))
#if report.subtitle != "" { block(text(fill: soft, report.subtitle)) }
#if report.contents {
  let entries = report.blocks.filter(one => one.kind == "Heading" and one.level <= 2).len()
  set text(size: 10pt)
  set outline.entry(fill: repeat(gap: 0.2em, text(fill: soft, weight: "regular", ".")))
  heading(outlined: false, "Contents")
  columns(if entries > 45 { 2 } else { 1 }, outline(title: none, depth: 2, indent: 1.2em))
  if entries > 20 { pagebreak(weak: true) }
}
#for one in report.blocks { shown(one) }
