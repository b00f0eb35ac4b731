"""From a page's labels to what each of its boxes should be."""

from sets import WORD


def words_of(text):
    return WORD.findall(text.lower())


def label_by_text(texts, truth):
    """For each box, the share of its words that the true text has in the same order."""
    true = words_of(truth)
    triples = set(zip(true, true[1:], true[2:], strict=False))
    whole, lines = f" {' '.join(true)} ", {" ".join(words_of(line)) for line in truth.splitlines()}
    texts = [words_of(text) for text in texts]
    shares, seen = {}, {}
    for place, words in enumerate(texts):
        if len(words) >= 7:
            own = list(zip(words, words[1:], words[2:], strict=False))
            share = sum(each in triples for each in own) / len(own)
            shares[place] = min(1, max(0, (share - 0.25) / 0.5))
    sure = [place for place, share in shares.items() if share > 0.5]
    distances = [min((abs(place - each) for each in sure), default=0) for place in range(len(texts))]
    # A few words may be in the true text by chance, or in the page twice, so the nearest to the rest count.
    for place in sorted(range(len(texts)), key=distances.__getitem__):
        phrase = " ".join(texts[place])
        seen[phrase] = seen.get(phrase, 0) + 1
        times = whole.count(f" {phrase} ")
        if place in shares:
            shares[place] *= seen[phrase] <= max(times, 1)
        else:
            is_near = distances[place] <= (25 if phrase in lines else 3) or (
                sure and sure[0] < place < sure[-1]
            )
            shares[place] = float(bool(is_near and seen[phrase] <= times)) if phrase else None
    return [shares[place] for place in range(len(texts))]


def label_by_snippets(texts, page):
    """1 or 0 for the boxes that hold a snippet, and None for the rest."""
    labels = [None] * len(texts)
    for label, snippets in enumerate((page["without"], page["with"])):
        for snippet in (" ".join(each.split()) for each in snippets):
            places = [place for place, text in enumerate(texts) if snippet in text]
            for place in places[:3] if not label else sorted(places, key=lambda at: -len(texts[at]))[:1]:
                labels[place] = label
    return labels
