{% macro style(name, layout, size=none, color=none, bold=false, base="Normal", own=false) -%}
<w:style w:type="paragraph" w:styleId="{{ (name[0] | upper ~ name[1:] if name[:3] != 'toc' else name) | replace(' ', '') }}"{% if own %} w:customStyle="1"{% endif %}>
  <w:name w:val="{{ name }}"/><w:basedOn w:val="{{ base }}"/><w:qFormat/>
  <w:pPr>{{ layout }}</w:pPr>
  <w:rPr>{% if bold %}<w:b/>{% endif %}{% if color %}<w:color w:val="{{ color }}"/>{% endif %}{% if size %}<w:sz w:val="{{ (2 * size) | int }}"/>{% endif %}</w:rPr>
</w:style>
{%- endmacro -%}
{% macro space(before, after) %}<w:spacing w:before="{{ 20 * before }}" w:after="{{ 20 * after }}"/>{% endmacro -%}
{% macro border(side, size, color, gap=0) %}<w:{{ side }} w:val="single" w:sz="{{ size }}" w:space="{{ gap }}" w:color="{{ color }}"/>{% endmacro -%}
{% set ink, soft, rule, blue = "1F2933", "55606D", "D9DEE4", "00568A" -%}
{% set keep = "<w:keepNext/><w:keepLines/>" -%}
{% set bar = "<w:pBdr>" ~ border("left", 18, blue, 7) ~ "</w:pBdr>" -%}
{% set inset = '<w:ind w:left="180"/>' -%}
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:style w:type="paragraph" w:default="1" w:styleId="Normal">
  <w:name w:val="Normal"/><w:qFormat/>
  <w:pPr><w:widowControl/><w:spacing w:after="0" w:line="240" w:lineRule="auto"/></w:pPr>
  <w:rPr><w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/><w:color w:val="{{ ink }}"/><w:sz w:val="20"/></w:rPr>
</w:style>
{{ style("Title", keep ~ space(0, 4), 22, bold=true) }}
{{ style("Subtitle", space(0, 8), 11, soft) }}
{{ style("heading 1", keep ~ "<w:pBdr>" ~ border("bottom", 8, ink, 2) ~ "</w:pBdr>" ~ space(18, 6) ~ '<w:outlineLvl w:val="0"/>', 15, bold=true) }}
{{ style("heading 2", keep ~ space(14, 4) ~ '<w:outlineLvl w:val="1"/>', 12.5, bold=true) }}
{{ style("heading 3", keep ~ space(10, 3) ~ '<w:outlineLvl w:val="2"/>', 11, bold=true) }}
{{ style("TOC Heading", keep ~ space(14, 4), 15, bold=true) }}
{{ style("toc 1", space(2, 0), 10, blue, bold=true) }}
{{ style("toc 2", '<w:ind w:left="280"/>', 10, blue) }}
{{ style("Body Text", space(0, 7)) }}
{{ style("List Bullet", '<w:numPr><w:numId w:val="1"/></w:numPr>' ~ space(0, 5)) }}
{{ style("Question", keep ~ bar ~ space(8, 1) ~ inset, color=blue, bold=true, own=true) }}
{{ style("Answer", "<w:keepLines/>" ~ bar ~ space(0, 8) ~ inset, own=true) }}
{{ style("Caution", "<w:keepLines/><w:pBdr>" ~ border("left", 18, "B97A00", 7) ~ '</w:pBdr><w:shd w:val="clear" w:color="auto" w:fill="FDF6E7"/>' ~ space(3, 6) ~ inset, 9, own=true) }}
{{ style("caption", keep ~ space(10, 4), 10, bold=true) }}
{{ style("Figure", keep ~ '<w:jc w:val="center"/>', own=true) }}
{{ style("Explanation", "<w:keepLines/>" ~ space(4, 6), 8.5, soft, own=true) }}
{{ style("footer", '<w:tabs><w:tab w:val="right" w:pos="' ~ width ~ '"/></w:tabs>', 8.5, soft) }}
{% for size, suffix in sizes.items() %}
{{ style(("Table Text " ~ suffix) | trim, "", size - 0.5, own=true) }}
{{ style(("Table Number " ~ suffix) | trim, '<w:jc w:val="right"/>', size - 0.5, own=true) }}
{% endfor %}
<w:style w:type="table" w:customStyle="1" w:styleId="{{ table }}">
  <w:name w:val="Report Table"/><w:basedOn w:val="TableNormal"/>
  <w:tblPr>
    <w:tblBorders>{{ border("bottom", 4, rule) }}{{ border("insideH", 4, rule) }}</w:tblBorders>
    <w:tblCellMar>{% for side, gap in [("top", 35), ("left", 80), ("bottom", 35), ("right", 80)] %}<w:{{ side }} w:w="{{ gap }}" w:type="dxa"/>{% endfor %}</w:tblCellMar>
  </w:tblPr>
  <w:tblStylePr w:type="firstRow">
    <w:rPr><w:b/></w:rPr>
    <w:tcPr><w:tcBorders>{{ border("bottom", 8, ink) }}</w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr>
  </w:tblStylePr>
</w:style>
</w:styles>
