from selectolax.lexbor import LexborHTMLParser


def url(order, step="change"):
    return f"/admin/shop/order/{order.pk}/{step}/"


def select(response, selector):
    return LexborHTMLParser(response.text).css(selector)


def texts(response, selector):
    return [" ".join(node.text().split()) for node in select(response, selector)]


def hidden_fields(response):
    fields = select(response, "#content input[type=hidden]")
    return {field.attributes["name"]: field.attributes["value"] or "" for field in fields}


def said(response):
    return " ".join(texts(response, ".messagelist li, .errorlist li"))


def fresh(row):
    row.refresh_from_db()
    return row
