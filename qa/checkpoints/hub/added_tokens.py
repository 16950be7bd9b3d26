"""The tokens that a checkpoint adds to its vocabulary, from any of the places where Transformers has kept them."""

from tokenizers import AddedToken, Tokenizer

from qa.checkpoints.hub.files import Folder

ROLES = ("cls_token", "sep_token", "bos_token", "eos_token", "unk_token", "pad_token", "mask_token")
USUAL_MARKS = {
    *("[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]", "<s>", "</s>", "<unk>", "<pad>", "<mask>"),
    *("<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"),  # CamemBERT's
}
MATCHING = ("single_word", "lstrip", "rstrip", "normalized")


def text_of(token: str | dict) -> str:
    return token["content"] if isinstance(token, dict) else token


def add_tokens(folder: Folder, options: dict, pieces: Tokenizer, stored: Tokenizer | None) -> None:
    """Add them under the checkpoint's ids.

    The marks that lay a row out, such as "[SEP]", become special tokens, which in a user's text are plain text. Any
    other token, such as "[TABLE]", is found in the text, whether or not the checkpoint calls it special.
    """
    marks = USUAL_MARKS | {text_of(options[role]) for role in ROLES if options.get(role)}
    extras = options.get("extra_special_tokens") or options.get("additional_special_tokens") or []
    extras = [text_of(token) for token in (extras.values() if isinstance(extras, dict) else extras)]
    numbered = _numbered(folder, options, stored, extras)
    listed = {token["content"] for token in numbered.values()}
    unnumbered = [{"content": text, "normalized": False} for text in extras if text not in listed]

    for token in [*(numbered[number] for number in sorted(numbered)), *unnumbered]:
        matching = {key: token[key] for key in MATCHING if key in token}
        pieces.add_tokens([AddedToken(token["content"], special=token["content"] in marks, **matching)])
    for number, token in numbered.items():
        if token["content"] not in marks and pieces.token_to_id(token["content"]) != number:
            raise folder.error(
                f"the added token {token['content']!r} has the id {number}, which misfits the vocabulary."
            )


def _numbered(folder: Folder, options: dict, stored: Tokenizer | None, extras: list[str]) -> dict[int, dict]:
    if "added_tokens_decoder" in options:
        return {
            int(number): {"normalized": not token.get("special")} | token
            for number, token in options["added_tokens_decoder"].items()
        }
    numbered = {
        int(number): {"content": text, "normalized": text not in extras}
        for text, number in folder.json("added_tokens.json").items()
    }
    for number, token in stored.get_added_tokens_decoder().items() if stored else ():
        numbered[number] = {key: getattr(token, key) for key in ("content", *MATCHING)}
    return numbered
