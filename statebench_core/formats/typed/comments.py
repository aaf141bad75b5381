"""Comments in a typed program. `//` and `--` are also operators, so text that might be code is never dropped."""

import re

_FENCE = re.compile(r"```+ ?[\w+#-]{0,20}")
_DIRECTIVE = re.compile(r"# ?(?:define|undef) \w+(?: \S+)?|#(?:ifn?def \w+|endif)")
_OPENING = re.compile(r"#|//|/\*|(?<!\S)--(?= )")
_ASSIGNED = re.compile(r"\b(\w+) ?(?:[:+-]?=|<-|[←⟵,])")
_OPERATOR = r"(?:[-+*/%^&|<>(\[;]|[=!]=|\.\w|(?:mod|div|if|and|or|xor)\b)"
# What may follow an operator: a sign or a bracket, or else a number or a name that no plain word follows.
_OPERAND = re.compile(
    rf" ?(?:[-+~!] ?[-+\w(]|[(\[;=−]|\.[0-9]|(?P<word>\w++)(?: ?(?P<operator>{_OPERATOR})| ?(?:[,)#]|\.?$)))"
)


def without_comments(text: str) -> list[str]:
    """The lines of `text`, with single spaces. A line that was all comment stays, empty."""
    lines = [" ".join(line.split()) for line in text.split("\n")]
    names = {name.casefold() for line in lines for name in _ASSIGNED.findall(line.partition("#")[0])}
    return ["" if _FENCE.fullmatch(line) else " ".join(_code_of(line, names).split()) for line in lines]


def _code_of(line: str, names: set[str]) -> str:
    if _DIRECTIVE.fullmatch(line):
        return line
    code, position = "", 0
    while opening := _OPENING.search(line, position):
        code += line[position : opening.start()]
        position = opening.end()
        if opening[0] == "/*":
            if (end := line.find("*/", position)) < 0:
                return code + line[opening.start() :]
            code, position = code + " ", end + 2
        elif opening[0] != "#" and _might_be_code(
            code[-40:].rstrip(), opening[0], line[position : position + 80], names
        ):
            code += opening[0]
        else:
            return code
    return code + line[position:]


def _might_be_code(before: str, mark: str, after: str, names: set[str]) -> bool:
    if not re.search(r"[\w)\]]$", before):
        # Only `-- x`, which subtracts one in C, needs nothing on its left.
        return mark == "--" and after.partition(";")[0].strip().casefold() in names
    if not (operand := _OPERAND.match(after)):
        return False
    word = operand["word"]
    # `x = 2 // two` is a comment, since the program has no variable called `two`.
    is_remark = word and word.isalpha() and len(word) > 2 and word.casefold() not in names
    return not is_remark or bool(re.match(r"[^a-z;]", operand["operator"] or ""))
