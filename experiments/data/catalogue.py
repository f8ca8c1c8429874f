"""The Universal Dependencies treebanks that treeshift knows by a short name and by checksum."""

from dataclasses import dataclass

SPLITS = ("train", "dev", "test")
DEFAULT_RELEASE = "2.18"  # of the treebanks that are not listed here


@dataclass(frozen=True)
class CatalogueEntry:
    """A UD treebank, at the release that a paper used."""

    repository: str  # under github.com/UniversalDependencies
    prefix: str
    release: str
    licence: str
    blob_ids: tuple[str, str, str]  # git blob ids of train, dev and test at that release's tag

    def file_name(self, split: str) -> str:
        """Return the name of the file that holds a split."""
        return f"{self.prefix}-ud-{split}.conllu"


CATALOGUE = {
    "ewt": CatalogueEntry(
        "UD_English-EWT",
        "en_ewt",
        "2.12",
        "CC BY-SA 4.0",
        (
            "1c1512d2952d4445fe5913338e99ff43a0ab52c5",
            "5200a28a7f3a8a98d689507855103ac2b0d379bb",
            "4d5502425044b185781af2278725c2aaafd665ba",
        ),
    ),
    "gum": CatalogueEntry(
        "UD_English-GUM",
        "en_gum",
        "2.12",
        "CC BY-NC-SA 4.0",
        (
            "49306a6e531d5c134c14b5948302a90ab4befde6",
            "00ded50ef99cf854f7481acb0ac158ea06e868e5",
            "ac651080a661174bad09c6f774c1f6ed81f9d0d8",
        ),
    ),
    "gsd": CatalogueEntry(
        "UD_German-GSD",
        "de_gsd",
        "2.7",
        "CC BY-SA 4.0",
        (
            "3cb48b5e26f9050cd756c375cb957ef233360bdf",
            "1366eb0088b1dcf412a18ba35e272c7d36b1f09e",
            "448ac0968f744029ac6b4d718a9b5e313ad5b2f1",
        ),
    ),
    "isdt": CatalogueEntry(
        "UD_Italian-ISDT",
        "it_isdt",
        "2.7",
        "CC BY-NC-SA 3.0, for research purposes only",
        (
            "dd143bdc525783f75b1212acabfca99824acbd24",
            "4b3e265735c9b682e0c7b9ea436179c253e08545",
            "9828c794224fac9aed7a96368a6aa28ef8f9ba61",
        ),
    ),
    "postwita": CatalogueEntry(
        "UD_Italian-PoSTWITA",
        "it_postwita",
        "2.7",
        "CC BY-NC-SA 4.0",
        (
            "8c68a13839fd28557f4686ab7a3a28406d48a226",
            "ad8c7aff350e98022738df7a166ef9e2bc184f97",
            "a0d825049c902b55e6f109e26b19d9207fa58a43",
        ),
    ),
    "twittiro": CatalogueEntry(
        "UD_Italian-TWITTIRO",
        "it_twittiro",
        "2.7",
        "CC BY-SA 4.0",
        (
            "27461a3a8c60e3f4928c01c2cb8f64130e7441b8",
            "67705d43084e5436e3d88c57ff79a0016f749e92",
            "23e583ccd217f89d756221ea304cae126765aac4",
        ),
    ),
    "partut": CatalogueEntry(
        "UD_Italian-ParTUT",
        "it_partut",
        "2.7",
        "CC BY-NC-SA 4.0",
        (
            "57773412edbabd2ba86691e495858b65cfa2c4db",
            "a6793610f3be97673a6d991bba4758717ef77b31",
            "1255bcc640f383448face49fbddc28e58ea20d72",
        ),
    ),
}
