"""Function names by language, and separators, which follow the region instead."""

from collections.abc import Mapping
from dataclasses import dataclass

from logit2code.errors import Error

_TABLE = """
en    IF     COUNT        NA       ISNUMBER   EXACT     MIN    MAX    ABS          AND  OR   ISTEXT    ISLOGICAL    IFERROR     CHAR          TRUE      FALSE
de    WENN   ANZAHL       NV       ISTZAHL    IDENTISCH MIN    MAX    ABS          UND  ODER ISTTEXT   ISTLOG       WENNFEHLER  ZEICHEN       WAHR      FALSCH
fr    SI     NB           NA       ESTNUM     EXACT     MIN    MAX    ABS          ET   OU   ESTTEXTE  ESTLOGIQUE   SIERREUR    CAR           VRAI      FAUX
es    SI     CONTAR       NOD      ESNUMERO   IGUAL     MIN    MAX    ABS          Y    O    ESTEXTO   ESLOGICO     SI.ERROR    CARACTER      VERDADERO FALSO
it    SE     CONTA.NUMERI NON.DISP VAL.NUMERO IDENTICO  MIN    MAX    ASS          E    O    VAL.TESTO VAL.LOGICO   SE.ERRORE   CODICE.CARATT VERO      FALSO
nl    ALS    AANTAL       NB       ISGETAL    GELIJK    MIN    MAX    ABS          EN   OF   ISTEKST   ISLOGISCH    ALS.FOUT    TEKEN         WAAR      ONWAAR
ru    ЕСЛИ   СЧЁТ         НД       ЕЧИСЛО     СОВПАД    МИН    МАКС   ABS          И    ИЛИ  ЕТЕКСТ    ЕЛОГИЧ       ЕСЛИОШИБКА  СИМВОЛ        ИСТИНА    ЛОЖЬ
pt-BR SE     CONT.NÚM     NÃO.DISP ÉNÚM       EXATO     MÍNIMO MÁXIMO ABS          E    OU   ÉTEXTO    ÉLÓGICO      SEERRO      CARACT        VERDADEIRO FALSO
pl    JEŻELI ILE.LICZB    BRAK     CZY.LICZBA PORÓWNAJ  MIN    MAX    MODUŁ.LICZBY ORAZ LUB  CZY.TEKST CZY.LOGICZNA JEŻELI.BŁĄD ZNAK          PRAWDA    FAŁSZ
"""  # noqa: E501
_ROWS = {language: names for language, *names in map(str.split, _TABLE.strip().splitlines())}
_IN_ENGLISH = ("en", "zh", "ja")
LANGUAGES = (*_ROWS, *_IN_ENGLISH[1:])


@dataclass(frozen=True)
class Locale:
    language: str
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
            f"There is no locale {name!r}; choose among {', '.join(LANGUAGES)}, and set `separator` "
            "and `decimal` if your region differs."
        )
    usual = ",." if language in _IN_ENGLISH else ";,"
    decimal = decimal or ("." if separator == "," else usual[1])
    separator = separator or (";" if decimal == "," else usual[0])
    if separator + decimal not in (",.", ";,", ";."):
        raise Error(
            f"The separator {separator!r} cannot go with the decimal mark {decimal!r}; use , with . "
            "or ; with either."
        )
    names = dict(zip(_ROWS["en"], _ROWS.get(language, _ROWS["en"]), strict=True))
    return Locale(language, separator, decimal, names)
