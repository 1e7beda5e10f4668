/* Reads and edits JSON as text, without building a tree. The host hands over only valid JSON, and
 * whatever the text, nothing here reads past a value's end. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define WHITE_SPACE " \t\r\n"

enum {
    HEX_DIGITS = 4,
    UNICODE_ESCAPE_LENGTH = 6, /* A backslash, `u` and the digits. */
    MAX_UTF8_LENGTH = 4,
};

enum {
    FIRST_HIGH_SURROGATE = 0xd800,
    FIRST_LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
    SURROGATE_MASK = (1 << SURROGATE_BITS) - 1,
    FIRST_PAIRED_CODE_POINT = 0x10000,
    LAST_CODE_POINT = 0x10ffff,
    REPLACEMENT_CHARACTER = 0xfffd,
};

/* The character at this offset, or NUL past the end. */
static char char_at(cw_json value, size_t offset) {
    return (char)(offset < value.length ? value.text[offset] : 0);
}

static bool is_one_of(char c, const char *set) {
    return c != 0 && strchr(set, c) != NULL;
}

/* The offset of the first character, from this one on, that is not in the set. */
static size_t skip(cw_json value, size_t offset, const char *set) {
    while (is_one_of(char_at(value, offset), set)) {
        offset++;
    }
    return offset;
}

/* Where the value or key that starts at this offset ends. */
static size_t end_of(cw_json container, size_t offset) {
    size_t depth = 0;
    bool in_string = false;
    for (; offset < container.length; offset++) {
        char c = container.text[offset];
        if (c == '"') {
            in_string = !in_string;
        } else if (in_string) {
            if (c == '\\') {
                offset++;
            }
        } else if (is_one_of(c, "[{")) {
            depth++;
        } else if (depth == 0 && is_one_of(c, ",:]}" WHITE_SPACE)) {
            return offset;
        } else if (is_one_of(c, "]}")) {
            depth--;
        }
    }
    return container.length;
}

cw_json cw_value(const char *text, size_t length) {
    bool is_null = length == strlen("null") && memcmp(text, "null", length) == 0;
    if (length == 0 || is_null) {
        return CW_ABSENT;
    }
    return (cw_json){text, length};
}

cw_json cw_raw(const char *json) {
    json += strspn(json, WHITE_SPACE);
    return cw_value(json, strlen(json));
}

bool cw_next(cw_json container, cw_item *item) {
    char bracket = char_at(container, 0);
    if (!is_one_of(bracket, "[{")) {
        /* A model may send one value in place of a list, and a loop must not pass over that. */
        bool is_next = container.text && item->end == 0;
        *item = (cw_item){.value = container, .end = container.length};
        return is_next;
    }
    /* The first item follows the opening bracket. */
    size_t previous_end = item->end ? item->end : 1;
    size_t start = skip(container, previous_end, "," WHITE_SPACE);
    size_t end = end_of(container, start);
    if (end <= start) {
        return false;
    }
    if (bracket == '{') {
        item->key = cw_text((cw_json){container.text + start, end - start});
        if (!item->key) {
            return false;
        }
        start = skip(container, end, ":" WHITE_SPACE);
        end = end_of(container, start);
    }
    item->value = cw_value(container.text + start, end - start);
    item->end = end;
    return true;
}

cw_json cw_get(cw_json object, const char *key) {
    cw_item item = {0};
    while (cw_next(object, &item) && item.key) {
        if (strcmp(item.key, key) == 0) {
            return item.value;
        }
    }
    return CW_ABSENT;
}

/* The text `"key":value`. */
static const char *format_entry(const char *key, cw_json value) {
    cw_json name = cw_quote(key);
    if (!value.text) {
        value = (cw_json){"null", strlen("null")};
    }
    return cw_format("%.*s:%.*s", (int)name.length, name.text, (int)value.length, value.text);
}

cw_json cw_with(cw_json object, const char *key, cw_json value) {
    if (char_at(object, 0) != '{') {
        return CW_ABSENT;
    }
    /* The new entry goes between the text before the old one and the text after it. If there is no
     * old one, it goes last. */
    size_t before_length = 1;
    cw_json after = {"}", 1};
    cw_item item = {0};
    while (cw_next(object, &item)) {
        if (item.key && strcmp(item.key, key) == 0) {
            after = (cw_json){object.text + item.end, object.length - item.end};
            break;
        }
        before_length = item.end;
    }
    const char *comma = before_length > 1 ? "," : "";
    const char *entry = format_entry(key, value);
    return cw_raw(cw_format("%.*s%s%s%.*s", (int)before_length, object.text, comma, entry,
                            (int)after.length, after.text));
}

/* A number's text as a C string, or NULL if the value is not a number. */
static const char *number_text(cw_json value) {
    if (!is_one_of(char_at(value, 0), "-0123456789")) {
        return NULL;
    }
    return cw_format("%.*s", (int)value.length, value.text);
}

bool cw_integer(cw_json value, long long *out) {
    const char *text = number_text(value);
    if (!text || strpbrk(text, ".eE")) {
        return false;
    }
    errno = 0;
    long long number = strtoll(text, NULL, 10);
    if (errno != 0) {
        return false;
    }
    *out = number;
    return true;
}

bool cw_number(cw_json value, double *out) {
    const char *text = number_text(value);
    if (!text) {
        return false;
    }
    *out = strtod(text, NULL);
    return true;
}

bool cw_is_true(cw_json value) {
    return char_at(value, 0) == 't';
}

/* Reads the `\uXXXX` at `*offset`, and moves past it. */
static unsigned long read_code_unit(cw_json string, size_t *offset) {
    size_t start = *offset + strlen("\\u");
    char digits[HEX_DIGITS + 1] = {0};
    for (size_t index = 0; index < HEX_DIGITS; index++) {
        digits[index] = char_at(string, start + index);
    }
    *offset += UNICODE_ESCAPE_LENGTH;
    return strtoul(digits, NULL, 16);
}

/* Reads one `\uXXXX`, or the two of a surrogate pair, and moves past them. */
static unsigned long read_code_point(cw_json string, size_t *offset) {
    unsigned long code = read_code_unit(string, offset);
    if (code >= FIRST_HIGH_SURROGATE && code < FIRST_LOW_SURROGATE) {
        unsigned long high = code & SURROGATE_MASK;
        unsigned long low = read_code_unit(string, offset) & SURROGATE_MASK;
        code = FIRST_PAIRED_CODE_POINT + (high << SURROGATE_BITS) + low;
    }
    /* A NUL would end the C string, and hide what follows it. */
    if (code == 0 || code > LAST_CODE_POINT) {
        return REPLACEMENT_CHARACTER;
    }
    return code;
}

/* Writes a code point as UTF-8, and returns where it ends. */
static char *put_utf8(char *out, unsigned long code) {
    /* The first byte says how many more follow, and each of those holds six bits. */
    static const unsigned char first_byte_marks[MAX_UTF8_LENGTH] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(first_byte_marks[following] | (code >> (6 * following)));
    for (int index = following - 1; index >= 0; index--) {
        *out++ = (char)(0x80 | ((code >> (6 * index)) & 0x3f));
    }
    return out;
}

/* The character that a backslash and this one stand for. */
static char unescape(char c) {
    switch (c) {
    case 'b':
        return '\b';
    case 'f':
        return '\f';
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    default:
        return c;
    }
}

const char *cw_text(cw_json value) {
    if (char_at(value, 0) != '"') {
        return NULL;
    }
    /* Only an escape that is cut short by the value's end can be shorter than its UTF-8. */
    char *text = cw_allocate(value.length + MAX_UTF8_LENGTH);
    char *out = text;
    size_t offset = 1;
    while (offset < value.length && value.text[offset] != '"') {
        if (value.text[offset] != '\\') {
            *out++ = value.text[offset];
            offset++;
        } else if (char_at(value, offset + 1) == 'u') {
            out = put_utf8(out, read_code_point(value, &offset));
        } else {
            *out++ = unescape(char_at(value, offset + 1));
            offset += 2;
        }
    }
    return text;
}

cw_json cw_quote(const char *text) {
    if (!text) {
        return CW_ABSENT;
    }
    /* At worst each byte is escaped. Then there are the two quotes and a terminator. */
    char *json = cw_allocate(UNICODE_ESCAPE_LENGTH * strlen(text) + sizeof "\"\"");
    char *out = json;
    *out++ = '"';
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\') {
            out += snprintf(out, UNICODE_ESCAPE_LENGTH + 1, "\\u%04x", (unsigned)*text);
        } else {
            *out++ = *text;
        }
    }
    *out++ = '"';
    return (cw_json){json, (size_t)(out - json)};
}
