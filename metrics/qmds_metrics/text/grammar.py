"""Guesses whether English words make a sentence, from short word lists and without a tagger."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AUXILIARIES = _words(
    "is are was were has have had do does did can cannot could may might must shall should will"
    " would isn't aren't wasn't weren't hasn't haven't don't doesn't didn't can't won't it's"
)
_PAST = _words(
    "became began broke brought built bought came caught chose cost cut drew drove fell felt fled"
    " flew fought found gave got grew held hit kept knew led left lost made meant met paid put ran"
    " rose said sank sat saw sent shut sold spent spoke stood struck taught threw told took went"
    " won wrote"
)
_PRESENT = re.compile(
    r"(?:affect|allow|appear|become|cause|come|contain|cost|create|depend|enable|ensure|fall|get"
    r"|give|grow|help|improve|include|increase|involve|keep|kill|lead|live|lower|make|mean|need"
    r"|occur|offer|open|prevent|produce|protect|provide|raise|reduce|refer|remain|require|rise|run"
    r"|say|seem|show|take|tend|use|work)s?"
)
_DETERMINERS = _words("the a an your their its his her this these it them all any each")
_OBJECT_OPENINGS = _words("the a an its their two three four five several many")
_PRONOUNS = _words("i you he she it we they there this")
_LINKS = _words(
    "of in on at to for with by from and or as about into over under after before during than"
    " towards besides versus through between without within per like"
)
_SUBORDINATORS = _words("that which who whose where when how why what if whether")
_QUESTION_WORDS = _AUXILIARIES | _SUBORDINATORS - {"that"} | {"want", "need", "any", "anything"}


def has_verb(text: str) -> bool:
    """Guess whether words have a subject and a finite verb, without a tagger."""
    words = re.findall(r"[\w$£€]++(?:'\w++)?", text.replace("’", "'"))
    lower = [word.lower() for word in words]
    if len(words) > 1 and lower[0] in _PRONOUNS:
        return True
    if lower and lower[0] in _SUBORDINATORS and "," not in text:
        return False
    for index in range(1, len(words)):
        before, word, after = lower[index - 1], lower[index], "".join(lower[index + 1 : index + 2])
        if word in _SUBORDINATORS and lower[0] not in _SUBORDINATORS and "," not in text:
            return False
        if before in _DETERMINERS or before in _LINKS or before in _SUBORDINATORS:
            continue
        if word in _AUXILIARIES and words[index] != "May":
            return True
        is_past = word in _PAST or (len(word) > 4 and word.endswith("ed") and word[-3] != "e")
        if after in _OBJECT_OPENINGS and re.fullmatch(r"[a-z]+[^su']s", words[index]):
            return word not in _LINKS
        if not (is_past or _PRESENT.fullmatch(word)):
            continue
        has_object = after in _DETERMINERS or after.lstrip("$£€")[:1].isdigit()
        is_plain = words[index].islower() and after not in ("of", "and", "or")
        if has_object or (is_plain and (after or text.endswith(".") or lower[0] == "the")):
            return True
    return False


def opens_question(clause: str) -> bool:
    """Tell whether a clause starts as a question does, and not as a statement."""
    first = re.match(r"\W{0,3}(\w++(?:'t)?)", clause.lower().replace("’", "'"))
    return first is not None and first[1] in _QUESTION_WORDS


def is_fragment(text: str) -> bool:
    """Guess whether a list item needs its lead-in. An instruction does not."""
    words = text.lower().split()
    if text.endswith(("?", "!")):
        return False
    if not words or words[0] in _AUXILIARIES - {"do", "don't", "have"}:
        return True
    if has_verb(re.sub(r"\([^()]*+\)", "", text)):
        return False
    if text[0].islower() or words[0] in ("to", "by") or words[0].endswith("ing"):
        return True
    if len(words) > 1 and words[1] in _DETERMINERS and words[0] not in _LINKS:
        return words[0].endswith("s") and not words[0].endswith("ss")
    return len(words) < 4 or text.rstrip("\"”')")[-1:] not in ".!?"
