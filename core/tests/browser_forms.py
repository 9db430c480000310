"""Forms as a browser sends them, hidden inputs and all."""

from lxml import html


def open_form(client, path, containing=None):
    """The values of the page's main POST form, or of the one with a field named `containing`."""
    return form_in(client.get(path), containing)


def form_in(response, containing=None):
    assert response.status_code == 200, response
    page = html.fromstring(response.content.decode())
    having = f"[.//*[@name='{containing}']]" if containing else ""
    form = page.xpath(f"(//main | //*[@id='content'])//form[@method='post']{having}")[0]
    for empty in form.xpath(".//input[not(@value or @type='checkbox' or @type='file')]"):
        empty.set("value", "")  # lxml would leave it out.
    values = {}
    for name, value in form.form_values():
        values.setdefault(name, []).append(value)
    return values
