"""Caches a part of a Django template that holds forms, but nothing else that is personal."""

import re

from django import template
from django.template.base import FilterExpression, NodeList, Parser, Token

from core.cache.pages import FILLED_TOKEN_FIELD, TOKEN_FIELD, cached_fragment

register = template.Library()


@register.tag
def fragment(parser: Parser, token: Token) -> template.Node:
    """`{% fragment key %}…{% endfragment %}`. Without a key, it is rendered each time."""
    _name, key = token.split_contents()
    content = parser.parse(["endfragment"])
    parser.delete_first_token()
    return Fragment(parser.compile_filter(key), content)


class Fragment(template.Node):
    def __init__(self, key: FilterExpression, nodelist: NodeList) -> None:
        self.key, self.nodelist = key, nodelist

    def render(self, context: template.Context) -> str:
        def without_tokens() -> str:
            return re.sub(FILLED_TOKEN_FIELD, TOKEN_FIELD, self.nodelist.render(context))

        if not (key := self.key.resolve(context)):
            return self.nodelist.render(context)
        html = cached_fragment(context["request"], key, without_tokens)
        if TOKEN_FIELD not in html:  # Reading the token would set a cookie.
            return html
        return html.replace(TOKEN_FIELD, f"{TOKEN_FIELD}{context['csrf_token']}")
