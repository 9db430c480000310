import re
from urllib.parse import unquote


def shown(response):
    """The SKUs of a page's cards."""
    return list(map(unquote, re.findall(r'class="card" href="/books/([^/]+)/"', response.text)))
