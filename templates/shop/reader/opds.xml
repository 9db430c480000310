<?xml version="1.0" encoding="UTF-8"?>{% load i18n l10n %}{% localize off %}{% url "shop:opds" as start %}
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:dc="http://purl.org/dc/terms/">
  <id>{{ site }}{{ start }}</id>
  <title>{% translate "Your library" %}</title>
  <author><name>{{ shop.name }}</name></author>
  <updated>{{ now|date:"c" }}</updated>
  <link rel="self" href="{{ start }}?page={{ page.number }}" type="{{ type }}"/>
  <link rel="start" href="{{ start }}" type="{{ type }}"/>
  {% if page.has_next %}<link rel="next" href="{{ start }}?page={{ page.next_page_number }}" type="{{ type }}"/>{% endif %}
  {% for book, summary, file_type in entries %}
  <entry>
    <id>{{ site }}{{ book.get_absolute_url }}</id>
    <title>{{ book.title }}</title>
    {% if book.byline %}<author><name>{{ book.byline }}</name></author>{% endif %}
    <updated>{{ book.saved_at|date:"c" }}</updated>
    {% if book.language_tag %}<dc:language>{{ book.language_tag }}</dc:language>{% endif %}
    <content type="text">{{ summary }}</content>
    {% if book.cover_picture %}<link rel="http://opds-spec.org/image" href="{{ book.cover_picture.url }}" type="image/webp"/>{% endif %}
    <link rel="http://opds-spec.org/acquisition" href="{% url 'shop:opds_download' book.sku %}" type="{{ file_type }}"/>
  </entry>
  {% endfor %}
</feed>{% endlocalize %}
