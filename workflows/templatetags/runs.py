"""`{% load runs %}`: the filters of `workflows.pages.wording`."""

from django import template

from workflows.pages import wording

register = template.Library()

register.filter("state", lambda status: wording.STATES[status])
for words in (wording.when_it_runs, wording.what_it_does, wording.starter, wording.on_expiry):
    register.filter(words)
