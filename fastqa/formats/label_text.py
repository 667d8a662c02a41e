"""Names for labels in formats that cannot spell every label."""

from collections.abc import Callable, Hashable, Sequence


def distinct_texts(labels: Sequence[Hashable], spell: Callable[[str], str] = str) -> list[str]:
    """`spell(str(label))` for each label, numbered where two would agree.

    Text that `spell` leaves as it is has the first claim to its name.
    """
    wanted = [spell(str(label)) for label in labels]
    texts, taken, claims = list(wanted), set(wanted), dict.fromkeys(wanted, 0)
    for index in sorted(range(len(labels)), key=lambda index: wanted[index] != labels[index]):
        text = wanted[index]
        claims[text] += 1
        if claims[text] > 1:
            while f"{text}_{claims[text]}" in taken:
                claims[text] += 1
            texts[index] = f"{text}_{claims[text]}"
            taken.add(texts[index])
    return texts
