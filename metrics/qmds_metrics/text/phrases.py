"""English phrases that claim nothing, and a rough test of whether words make a sentence.

The patterns see one sentence at a time, and every repetition in them is bounded or possessive.
"""

import re

from qmds_metrics.text.markers import expand_labels


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("'", "['’]"), re.IGNORECASE)


_GIVEN = r"(?:provided|given|retrieved|available|supplied|attached|above|cited|relevant)"
_NUMBERED = (
    r"(?:passage|document|doc|source|context|excerpt|snippet|chunk)s?(?: id)?[ _]#?\d{1,3}\b"
)
_NUMBERS = rf"{_NUMBERED}(?:(?:,? and |, | & |[-–])(?:{_NUMBERED}|\d{{1,2}}\b(?![,.]?\d|%))){{0,9}}"
_TEXTS = r"(?:passages?|documents?|context|sources?|texts?|excerpts?|snippets?|search results?)"
_ANY_TEXTS = rf"(?:{_TEXTS}|information|articles?|materials?|content|data|knowledge base)"
_WHICH = (
    r"(?:(?:all|both|each|any|one|some) of )?(?:the|these|this|those|your|my|both|all(?: the)?)"
)
_COUNTED = r"(?:(?:first|second|third|last|other|two|three) )?"
_SOURCES = (
    rf"(?:(?:the )?(?:{_GIVEN} )?{_NUMBERS}|(?:(?:the )?information (?:{_GIVEN} )?(?:in|from) )?"
    rf"(?:(?:{_WHICH} )?{_COUNTED}(?:{_GIVEN} {_ANY_TEXTS}|{_ANY_TEXTS} (?:you )?{_GIVEN})"
    rf"|{_WHICH} {_COUNTED}(?:{_TEXTS}|article|knowledge base)|{_NUMBERS})|(?:the|this) information"
    r")\b(?! of\b)"
)
_ADVERB = r"(?:(?:also|further|both|all|only|then|\w{3,12}ly) ){0,2}"
_SAYS = (
    r"(?:(?:state|note|indicate|describe|advise|emphasi[sz]e)[sd]?|says?|said|impl(?:y|ies)"
    r"|(?:mention|suggest|explain|report|show|confirm|highlight|add|caution|warn|reveal|claim"
    r"|recommend)(?:s|ed)?|agrees?|specif(?:y|ies)|points? out|tells? us)"
)
_ACCORDING = (
    r"(?:according to|based (?:solely |only )?(?:up)?on|(?:as )?per"
    r"|(?:as )?(?:\w{3,12}ed|shown|seen) (?:in|by))"
)
_AS_IN = (
    r"(?:according to|based (?:solely |only )?on|as per|as (?:\w{3,12}ed|shown|seen) (?:in|by))"
)
_CONNECTIVE = (
    r"(?:in (?:summary|conclusion|short|brief|addition|general|other words|contrast|fact)|overall"
    r"|to (?:summari[sz]e|sum up|conclude|answer (?:your|the) question)|additionally|furthermore"
    r"|moreover|also|however|therefore|thus|hence|so|finally|lastly|next|then|similarly|likewise"
    r"|(?:first|second|third)(?:ly)?|consequently|for (?:example|instance)|on the other hand"
    r"|alternatively|nevertheless|nonetheless|ultimately|specifically|unfortunately|that said"
    r"|yes|no|sure|certainly|of course|absolutely|okay|well|as an ai(?: language model)?)"
)
_OPENING = _pattern(
    rf"{_CONNECTIVE}, |(?:step|tip) \d{{1,2}} ?[:.)–-] ?|{_NUMBERS}: "
    r"|(?:(?:short |final )?answer|note|summary|conclusion|tl;dr): "
    rf"|{_ACCORDING} {_SOURCES}[,:]? ?|(?:from|in|given) {_SOURCES}, |{_AS_IN}, "
    rf"|{_SOURCES} {_ADVERB}{_SAYS}(?: that\b,? ?|[:,] )|{_SAYS}(?<=s) that "
    r"|(?:it(?: is|'s) (?:also )?(?:important to note|worth (?:noting|mentioning)|stated|mentioned)"
    r"|it (?:can|should) be (?:inferred|concluded|noted)|(?:we|i) can (?:see|infer|conclude|say)"
    r"|(?:please )?(?:note|keep in mind)) that "
)
_SAID = _pattern(rf"{_SOURCES} {_ADVERB}{_SAYS} ")
_ATTRIBUTION = _pattern(
    rf", {_ACCORDING} {_SOURCES}(?:,|(?=[.;:!?]|$))| \({_ACCORDING} {_SOURCES}\)"
    rf"| {_AS_IN} {_SOURCES}(?=[.,;:!?]|$)| {_AS_IN} {_NUMBERS}|, {_AS_IN}(?=[.!?]|$)"
    rf"| (?:\w{{3,12}}ed )?in (?=passage){_NUMBERS}(?=[.,;:!?]|$)"
    rf"|(?<=:) {_SOURCES} {_ADVERB}{_SAYS} that\b"
)
_REFERENCE = _pattern(rf"\b{_NUMBERS}")

_NOT = r"(?: not|n't|not)"
_TELL = (
    r"(?:provid|mention|contain|includ|specif|say|stat|giv|address|discuss|cover|offer|explain"
    r"|describ|answer|indicat|detail|list|hav|tell|defin|clarif|identif|compar)\w{0,4}\b"
)
_KNOWLEDGE = r"(?:information|details?|answer|data|mention|context|instructions?|access|opinions?)"
_ABSTENTION = _pattern(
    rf"(?:{_SOURCES}|passages|context) {_ADVERB}(?:(?:do|does|did|can){_NOT} {_ADVERB}"
    rf"(?:(?:seem|appear) to )?{_TELL}|{_TELL} (?:no|nothing)\b|lacks?\b|fails? to {_TELL}"
    rf"|makes? no mention|(?:is|are)(?: silent| insufficient|{_NOT} (?:enough|sufficient|relevant)))"
    rf"|(?:none|neither) of {_SOURCES} {_ADVERB}{_TELL}"
    rf"|(?:i(?: am|'m)? |(?:it is )?(?=unable)|(?=cannot)){_ADVERB}"
    rf"(?:unable to|not able to|(?:can|could){_NOT}|can't|(?:was|am) (?:unable|not able) to"
    rf"|did{_NOT}) {_ADVERB}(?:answer|provide|find|determine|give|say|tell|help|assist|confirm"
    r"|predict|offer|locate|verify)\b"
    rf"|i (?:do{_NOT} (?:know|see)|(?:do{_NOT} have|have no|found no)\b)|i(?: am|'m) not sure"
    rf"|(?:there (?:is|was) )?(?:insufficient|not enough) {_KNOWLEDGE}"
    rf"|no (?:\w++ )?{_KNOWLEDGE}(?: (?:is |was )?(?:{_GIVEN}|found))?[.!]?$"
    rf"|(?:the|this|your) question (?:cannot|can't) be answered"
    rf"|it is (?:not possible|impossible|difficult) to (?:{_TELL} (?:\w++ ){{0,2}})?answer"
)
_ABSENT = _pattern(
    rf"(?:\bnot|n't) {_ADVERB}(?:be )?(?:{_TELL}|found|available|clear|determined|possible to)"
    rf"|\bno (?:\w++ ){{0,2}}{_KNOWLEDGE}|\bunclear\b"
)
_IN_SOURCES = _pattern(rf"\b(?:in|from|by|within|based on|according to) {_SOURCES}")
_OF_SOURCES = _pattern(_SOURCES)
_ELLIPTIC = _pattern(rf"(?:it |they )?(?:do|does){_NOT} {_ADVERB}{_TELL}")

_COURTESY = _pattern(
    r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|hello|hi(?: there)?|good luck|enjoy"
    r"|(?:that's an? )?(?:great|good|excellent) question|you're welcome|happy \w+ing|thanks"
    r"|thank you|(?:i(?:'m| am) )?(?:sorry|afraid)|i apologi[sz]e)[.!,]*+$"
    r"|(?:i )?hope (?:this|that|it|these|you)\b|(?:please )?(?:let me know|feel free to (?:ask|reach"
    r"|let))|(?:please )?(?:don't|do not) hesitate to (?:ask|reach|let)|thanks? (?:you )?for\b"
    r"|i(?:'d| would|'m| am|'ll| will)(?: be)? (?:happy|glad|here) to|i(?:'m| am) sorry (?:to|for)"
    r"|i apologi[sz]e for|i can (?:\w++ )?(?:help|answer)|let(?:'s| me| us) (?:explain|break|look"
    r"|summari[sz]e|dive|go through)|(?:if|should) you [^,]{0,100}, (?:please |just )?(?:let me know"
    r"|feel free to (?:ask|reach|let)|(?:don't|do not) hesitate to ask|ask\W*+$|i(?:'d|'ll| can| would| will))"
    rf"|(?:please )?provide (?:me with )?(?:more|additional) {_KNOWLEDGE}"
)
_ANNOUNCEMENT = _pattern(r"(?:here(?:'s| is| are)|(?:below|(?:the )?following) (?:is|are))\b")
POINTS_AHEAD = _pattern(
    r"\b(?:following|follows?|below|here(?:'s| is| are)|(?:these|the) (?:\w++ )?steps)\b"
)
"""Found in a lead-in that only points to what comes next."""
OPEN_ENDED = _pattern(
    r"\b(?:includ(?:e|es|ed|ing)|is|are|was|were|be|by|to|as|of|for|with|in|on|from|through|that"
    r"|can|may|should|must|will|need|needs|ha(?:ve|s)|(?:involve|require|contain|cause|offer"
    r"|provide|use|consider|like)s?|if|when|because|try)$"
)
"""Found in a lead-in that its items complete."""
POINTING_END = _pattern(
    r",? (?:including|such as|like|namely|as follows|(?:for|in|with|because of|due to|including)"
    r" (?:the following|these)(?: \w++){0,2})$"
)
"""The end of a lead-in that may have stated a fact first."""
FIGURE = _pattern(r"[$£€]\d|\d ?(?:%|percent|[mb]illion)|\d,\d{3}")
"""An amount, which no pleasantry or topic needs."""
CLAUSE_BREAK = _pattern(
    r"((?:[,;]|(?<=\w)(?= (?:but|and|because) ))"
    r" (?:(?:but|and|so|yet|however|although|though|as|because|since|therefore),? )?|: | ?[—–] | - |—)"
)
"""Where one clause may end and another begin."""

_AUXILIARIES = frozenset(
    [
        "is",
        "are",
        "was",
        "were",
        "has",
        "have",
        "had",
        "do",
        "does",
        "did",
        "can",
        "cannot",
        "could",
        "may",
        "might",
        "must",
        "shall",
        "should",
        "will",
        "would",
        "isn't",
        "aren't",
        "wasn't",
        "weren't",
        "hasn't",
        "haven't",
        "don't",
        "doesn't",
        "didn't",
        "can't",
        "won't",
        "it's",
    ]
)
_PAST = frozenset(
    [
        "became",
        "began",
        "broke",
        "brought",
        "built",
        "bought",
        "came",
        "caught",
        "chose",
        "cost",
        "cut",
        "drew",
        "drove",
        "fell",
        "felt",
        "fled",
        "flew",
        "fought",
        "found",
        "gave",
        "got",
        "grew",
        "held",
        "hit",
        "kept",
        "knew",
        "led",
        "left",
        "lost",
        "made",
        "meant",
        "met",
        "paid",
        "put",
        "ran",
        "rose",
        "said",
        "sank",
        "sat",
        "saw",
        "sent",
        "shut",
        "sold",
        "spent",
        "spoke",
        "stood",
        "struck",
        "taught",
        "threw",
        "told",
        "took",
        "went",
        "won",
        "wrote",
    ]
)
_PRESENT = re.compile(
    r"(?:affect|allow|appear|become|cause|come|contain|cost|create|depend|enable|ensure|fall|get"
    r"|give|grow|help|improve|include|increase|involve|keep|kill|lead|live|lower|make|mean|need"
    r"|occur|offer|open|prevent|produce|protect|provide|raise|reduce|refer|remain|require|rise|run"
    r"|say|seem|show|take|tend|use|work)s?"
)
_DETERMINERS = frozenset(
    [
        "the",
        "a",
        "an",
        "your",
        "their",
        "its",
        "his",
        "her",
        "this",
        "these",
        "it",
        "them",
        "all",
        "any",
        "each",
    ]
)
_PRONOUNS = frozenset(["i", "you", "he", "she", "it", "we", "they", "there", "this"])
_LINKS = frozenset(
    [
        "of",
        "in",
        "on",
        "at",
        "to",
        "for",
        "with",
        "by",
        "from",
        "and",
        "or",
        "as",
        "about",
        "into",
        "over",
        "under",
        "after",
        "before",
        "during",
        "than",
        "through",
        "between",
        "without",
        "within",
        "per",
        "like",
    ]
)
_SUBORDINATORS = frozenset(
    ["that", "which", "who", "whose", "where", "when", "how", "why", "what", "if", "whether"]
)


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
        if not (is_past or _PRESENT.fullmatch(word)):
            continue
        has_object = after in _DETERMINERS or after.lstrip("$£€")[:1].isdigit()
        is_plain = words[index].islower() and after not in ("of", "and", "or")
        if has_object or (is_plain and (after or text.endswith(".") or lower[0] == "the")):
            return True
    return False


def is_fragment(text: str) -> bool:
    """Guess whether a list item needs its lead-in. An instruction does not."""
    words = text.lower().split()
    if not words or words[0] in _AUXILIARIES - {"do", "don't"}:
        return True
    if has_verb(re.sub(r"\([^()]*+\)", "", text)):
        return False
    if text[0].islower() or words[0] in ("to", "by") or words[0].endswith("ing"):
        return True
    if len(words) > 1 and words[1] in _DETERMINERS and words[0] not in _LINKS:
        return words[0].endswith("s") and not words[0].endswith("ss")
    return len(words) < 4 or text.rstrip("\"”')")[-1:] not in ".!?"


def without_attributions(text: str) -> tuple[str, list[str]]:
    """Drop what says where a statement is from or how it follows, and return the labels cited."""
    start = 0
    while opening := _OPENING.match(text, start):
        start = opening.end()
    if (said := _SAID.match(text, start)) and has_verb(text[said.end() :]):
        start = said.end()
    dropped = [text[:start], *_ATTRIBUTION.findall(text, start)]
    references = [reference for each in dropped for reference in _REFERENCE.findall(each)]
    rest = _ATTRIBUTION.sub("", text[start:])
    # Elsewhere "source 3" or "document 12" may be about the world.
    references += [each for each in _REFERENCE.findall(rest) if each.lower().startswith("passage")]
    labels = [label for reference in references for label in expand_labels(reference)]
    return capitalized(rest) if start and not text[0].islower() else rest, labels


def capitalized(text: str) -> str:
    """Start a sentence with a capital, unless its first word is one such as "iPhone"."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def abstains(clause: str, before: str = "") -> bool:
    """Tell whether a clause refuses, or says that the sources do not say.

    `before` is the start of its sentence, where "it" or a missing subject may be the sources.
    """
    clause = without_attributions(whole := clause.strip("()"))[0]
    return bool(
        _ABSTENTION.match(clause)
        or (_ABSENT.search(clause) and _IN_SOURCES.search(whole) and _is_about_sources(clause))
        or (_ELLIPTIC.match(clause) and _OF_SOURCES.search(before))
    )


def is_courtesy(clause: str) -> bool:
    """Tell whether a clause is a greeting, an offer or an announcement of the answer."""
    return bool(_COURTESY.match(clause) or _ANNOUNCEMENT.match(clause)) and not FIGURE.search(
        clause
    )


def _is_about_sources(clause: str) -> bool:
    # "According to the passage, the mayor did not say" has lost its attribution by now.
    return bool(_IN_SOURCES.search(clause) or re.match(r"(?i)there (?:is|are) no|it is", clause))
