"""The bar chart of the comparison."""


def draw(rates):
    """An SVG with one bar for each crawler's pages per CPU second."""
    parts = [
        '<text x="16" y="26" font-weight="bold">Pages per CPU second, geometric mean over the manuals</text>'
    ]
    for row, (name, rate) in enumerate(rates.items()):
        y, width = 44 + 30 * row, 400 * rate / max(rates.values())
        colour = "#1f6feb" if name.startswith("getgo") else "#8c959f"
        parts += [
            f'<text x="190" y="{y + 16}" text-anchor="end">{name}</text>',
            f'<rect x="200" y="{y}" width="{width:.0f}" height="22" fill="{colour}"/>',
            f'<text x="{208 + width:.0f}" y="{y + 16}">{rate:,.0f}</text>',
        ]
    size = f'width="670" height="{54 + 30 * len(rates)}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
