/* Reads and edits JSON text in place. The host hands over only valid JSON; nothing here reads past a value's end. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static const cw_json absent = {NULL, 0};

static char at(cw_json value, size_t place) { return (char)(place < value.length ? value.text[place] : 0); }

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

static size_t skip(cw_json value, size_t place, const char *set) {
    while (is_one_of(at(value, place), set)) place++;
    return place;
}

/* Where the value that starts at this place ends. */
static size_t end_of(cw_json value, size_t place) {
    size_t depth = 0;
    for (bool in_string = false; place < value.length; place++) {
        char c = value.text[place];
        if (in_string && c == '\\') {
            place++;
        } else if (c == '"') {
            in_string = !in_string;
        } else if (!in_string && is_one_of(c, "[{")) {
            depth++;
        } else if (!in_string && depth == 0 && is_one_of(c, ",:]} \t\r\n")) {
            return place;
        } else if (!in_string && is_one_of(c, "]}")) {
            depth--;
        }
    }
    return value.length;
}

cw_json cw_value(const char *text, size_t length) {
    return length == 0 || (length == 4 && memcmp(text, "null", 4) == 0) ? absent : (cw_json){text, length};
}

cw_json cw_raw(const char *json) {
    json += strspn(json, " \t\r\n");
    return cw_value(json, strlen(json));
}

bool cw_next(cw_json container, cw_item *item) {
    if (!is_one_of(at(container, 0), "[{")) return false;
    size_t start = skip(container, item->end ? item->end : 1, ", \t\r\n"), end = end_of(container, start);
    if (end <= start) return false;
    if (at(container, 0) == '{') {
        item->key = cw_text((cw_json){container.text + start, end - start});
        if (!item->key) return false;
        start = skip(container, end, ": \t\r\n");
        end = end_of(container, start);
    }
    item->value = cw_value(container.text + start, end - start);
    item->end = end;
    return true;
}

cw_json cw_get(cw_json object, const char *key) {
    for (cw_item item = {0}; cw_next(object, &item) && item.key;) {
        if (strcmp(item.key, key) == 0) return item.value;
    }
    return absent;
}

cw_json cw_with(cw_json object, const char *key, cw_json value) {
    if (at(object, 0) != '{') return absent;
    cw_json name = cw_quote(key);
    const char *entry = cw_format("%.*s:%.*s", (int)name.length, name.text, value.text ? (int)value.length : 4,
                                  value.text ? value.text : "null");
    size_t start = 1;
    for (cw_item item = {0}; cw_next(object, &item); start = item.end) {
        if (item.key && strcmp(item.key, key) == 0) {
            return cw_raw(cw_format("%.*s%s%s%.*s", (int)start, object.text, start > 1 ? "," : "", entry,
                                    (int)(object.length - item.end), object.text + item.end));
        }
    }
    return cw_raw(cw_format("%.*s%s%s}", (int)start, object.text, start > 1 ? "," : "", entry));
}

static const char *digits(cw_json value) {
    return is_one_of(at(value, 0), "-0123456789") ? cw_format("%.*s", (int)value.length, value.text) : NULL;
}

bool cw_integer(cw_json value, long long *out) {
    const char *text = digits(value);
    if (!text || strpbrk(text, ".eE")) return false;
    errno = 0;
    long long number = strtoll(text, NULL, 10);
    if (errno == 0) *out = number;
    return errno == 0;
}

bool cw_number(cw_json value, double *out) {
    const char *text = digits(value);
    if (text) *out = strtod(text, NULL);
    return text != NULL;
}

bool cw_is_true(cw_json value) { return at(value, 0) == 't'; }

static unsigned long hex(cw_json value, size_t place) {
    char four[5] = {at(value, place), at(value, place + 1), at(value, place + 2), at(value, place + 3), 0};
    return strtoul(four, NULL, 16);
}

static char *put_utf8(char *end, unsigned long code) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(leads[more] | code >> (6 * more));
    while (more--) *end++ = (char)(0x80 | (code >> (6 * more) & 0x3f));
    return end;
}

const char *cw_text(cw_json value) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    if (at(value, 0) != '"') return NULL;
    char *text = cw_allocate(value.length + 4), *end = text;
    for (size_t place = 1; place < value.length && value.text[place] != '"'; place++) {
        if (value.text[place] != '\\') {
            *end++ = value.text[place];
            continue;
        }
        char escaped = at(value, ++place);
        if (escaped != 'u') {
            *end++ = (char)(is_one_of(escaped, letters) ? meanings[strchr(letters, escaped) - letters] : escaped);
            continue;
        }
        unsigned long code = hex(value, place + 1);
        place += 4;
        if (code >= 0xd800 && code < 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10) + (hex(value, place + 3) & 0x3ff);
            place += 6;
        }
        end = put_utf8(end, code && code <= 0x10ffff ? code : 0xfffd);
    }
    return text;
}

cw_json cw_quote(const char *text) {
    if (!text) return absent;
    char *json = cw_allocate(6 * strlen(text) + 3), *end = json;
    *end++ = '"';
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\') {
            end += snprintf(end, 7, "\\u%04x", (unsigned)*text);
        } else {
            *end++ = *text;
        }
    }
    *end++ = '"';
    return (cw_json){json, (size_t)(end - json)};
}
