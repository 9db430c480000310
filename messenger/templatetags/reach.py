"""A template tag for the profile page, whose app may not import the messenger."""

from django import template

from messenger.conversations.permissions import preferences_allow

register = template.Library()
register.simple_tag(preferences_allow, name="setting_admits")
