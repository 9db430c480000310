def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]
