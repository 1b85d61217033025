"""What to do about a line that is not TOML. It never quotes the line, which may hold a password."""

import re
import unicodedata

# By the line's value, the first that fits.
_VALUES = {
    r"[+-]?\d+,\d+": "Write a decimal point in place of the comma, as in 0.235.",
    r"[+-]?\.\d+|[+-]?\d+\.": "A number needs a digit on each side of its point, as in 0.235.",
    r"(?i:true|false|yes|no|on|off)": "Write true or false, in small letters.",
    r"(?i:none|null|nil)?": "Give it a value, or leave the line out.",
    r"0\d+": "Leave out the leading zero.",
    r"[+-]?[\d.]+ ?[a-zA-Z/%]+": "Write the number alone: the key's name has the unit.",
    r"\d+( \d{3})+": "Write the number without spaces.",
    r"[\d.]+( ?[x,] ?[\d.]+)+|\(.*\)": "Write a list in square brackets, as in [640, 480].",
    r'".*\\.*"': "A backslash is special between double quotes. Use 'single quotes'.",
    r"""("[^"]*"|'[^']*'|[\d.]+|true|false)\s*(//|;).*""": "A comment begins with #.",
    r"""("[^"]*"|'[^']*'|[\d.]+|true|false)\s*,""": "Leave out the comma at the end.",
    r"[\[{].*": "Check its brackets, its commas and decimal points, and the quotes round any text.",
    r".*": "Text needs straight quotes round it.",
}


def advise(text: str, complaint: str) -> str:
    """`complaint` is the parser's."""
    if unseen := re.search("[\u00a0\u200b]|\r(?!\n)", text):
        name = unicodedata.name(unseen[0], "bare carriage return").lower()
        return f"It has a {name}: type that line again."
    if re.search("overwrite|twice|Duplicate|redefine", complaint):
        return "It is given twice. Keep one."
    number = re.search(r"at line (\d+)", complaint)
    line = (text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]).strip()[
        :1000
    ]
    if "array" in complaint.lower() or line.startswith(("[", "]")) or re.match(r"[\d-]", line):
        return "Check the brackets and commas there."
    if line.startswith(("//", ";")):
        return "A comment begins with #."
    key, equals, value = line.partition("=")
    if not (equals and re.fullmatch(r"[\w.-]+", key.strip())):
        return "Write each line as key = value."
    value = re.sub(r"\s+#.*", "", value).strip()
    return next(advice for pattern, advice in _VALUES.items() if re.fullmatch(pattern, value))
