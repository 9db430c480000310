"""For the pages of lower apps, which may not import the messenger."""

from django import template

from messenger.safety import reach

register = template.Library()
register.simple_tag(reach.setting_admits)
