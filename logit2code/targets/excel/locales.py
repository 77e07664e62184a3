"""Function names by language, and separators, which follow the region instead."""

from collections.abc import Mapping
from dataclasses import dataclass

from logit2code.errors import Error

_TABLES = (
    """
en       de         fr       es        it
IF       WENN       SI       SI        SE
COUNT    ANZAHL     NB       CONTAR    CONTA.NUMERI
NA       NV         NA       NOD       NON.DISP
ISNUMBER ISTZAHL    ESTNUM   ESNUMERO  VAL.NUMERO
EXACT    IDENTISCH  EXACT    IGUAL     IDENTICO
MIN      MIN        MIN      MIN       MIN
MAX      MAX        MAX      MAX       MAX
ABS      ABS        ABS      ABS       ASS
AND      UND        ET       Y         E
OR       ODER       OU       O         O
ISTEXT   ISTTEXT    ESTTEXTE ESTEXTO   VAL.TESTO
IFERROR  WENNFEHLER SIERREUR SI.ERROR  SE.ERRORE
CHAR     ZEICHEN    CAR      CARACTER  CODICE.CARATT
TRUE     WAHR       VRAI     VERDADERO VERO
FALSE    FALSCH     FAUX     FALSO     FALSO
""",
    """
en       nl       ru         pt-BR      pl
IF       ALS      ЕСЛИ       SE         JEŻELI
COUNT    AANTAL   СЧЁТ       CONT.NÚM   ILE.LICZB
NA       NB       НД         NÃO.DISP   BRAK
ISNUMBER ISGETAL  ЕЧИСЛО     ÉNÚM       CZY.LICZBA
EXACT    GELIJK   СОВПАД     EXATO      PORÓWNAJ
MIN      MIN      МИН        MÍNIMO     MIN
MAX      MAX      МАКС       MÁXIMO     MAX
ABS      ABS      ABS        ABS        MODUŁ.LICZBY
AND      EN       И          E          ORAZ
OR       OF       ИЛИ        OU         LUB
ISTEXT   ISTEKST  ЕТЕКСТ     ÉTEXTO     CZY.TEKST
IFERROR  ALS.FOUT ЕСЛИОШИБКА SEERRO     JEŻELI.BŁĄD
CHAR     TEKEN    СИМВОЛ     CARACT     ZNAK
TRUE     WAAR     ИСТИНА     VERDADEIRO PRAWDA
FALSE    ONWAAR   ЛОЖЬ       FALSO      FAŁSZ
""",
)
_ROWS = {
    language: names
    for table in _TABLES
    for language, *names in zip(*map(str.split, table.strip().splitlines()), strict=True)
}
_IN_ENGLISH = ("en", "zh", "ja")
LANGUAGES = (*_ROWS, *_IN_ENGLISH[1:])


@dataclass(frozen=True)
class Locale:
    language: str  # of the function names
    separator: str
    decimal: str
    functions: Mapping[str, str]  # EXP and LN are the same in all


def find_locale(
    name: str = "en", separator: str | None = None, decimal: str | None = None
) -> Locale:
    wanted = str(name).replace("_", "-").lower()
    language = next((known for known in LANGUAGES if known.lower() == wanted), None)
    if language is None:
        raise Error(
            f"There is no locale {name!r}; choose among {', '.join(LANGUAGES)}, and set "
            "`separator` and `decimal` if your region differs."
        )
    usual = ",." if language in _IN_ENGLISH else ";,"
    decimal = decimal or ("." if separator == "," else usual[1])
    separator = separator or (";" if decimal == "," else usual[0])
    if separator + decimal not in (",.", ";,", ";."):
        raise Error(
            f"The separator {separator!r} cannot go with the decimal mark {decimal!r}; use a "
            "comma with a point, or a semicolon with either."
        )
    language = "en" if language in _IN_ENGLISH else language
    names = dict(zip(_ROWS["en"], _ROWS[language], strict=True))
    return Locale(language, separator, decimal, names)
