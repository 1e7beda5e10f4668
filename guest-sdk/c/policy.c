/* Memory, and what a policy adds to its verdict or finds in its configuration. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

cw_additions cw_added;

typedef struct block {
    struct block *next;
    void *memory;
} block;

static block *blocks, *kept;

void *cw_adopt(void *memory) {
    block *added = malloc(sizeof *added);
    if (!added || !memory) abort();
    *added = (block){blocks, memory};
    blocks = added;
    return memory;
}

void *cw_allocate(size_t size) { return cw_adopt(calloc(size ? size : 1, 1)); }

void cw_end_call(bool keep) {
    while (blocks) {
        block *ended = blocks;
        blocks = ended->next;
        if (keep) {
            ended->next = kept;
            kept = ended;
        } else {
            free(ended->memory);
            free(ended);
        }
    }
    cw_added = (cw_additions){0};
}

const char *cw_format(const char *format, ...) {
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    int length = vsnprintf(NULL, 0, format, values);
    if (length < 0) abort();
    char *text = cw_allocate((size_t)length + 1);
    vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    va_end(values);
    return text;
}

cw_list cw_string(const char *text) { return (cw_list){text ? text : "", text ? strlen(text) : 0}; }

/* The text may be in the caller's own stack frame. */
static cw_list copy(const char *text) { return cw_string(cw_format("%s", text)); }

static void push(cw_list *list, const void *item, size_t size) {
    char *items = cw_allocate((list->count + 1) * size);
    if (list->count) memcpy(items, list->items, list->count * size);
    memcpy(items + list->count * size, item, size);
    *list = (cw_list){items, list->count + 1};
}

void cw_update(cw_action action, const char *key, cw_json value) {
    const char *text = value.text ? cw_format("%.*s", (int)value.length, value.text) : "null";
    cw_state_update update = {copy(key), (uint8_t)action, {text, strlen(text)}};
    push(&cw_added.updates, &update, sizeof update);
}

void cw_label(const char *name, const char *value) {
    cw_list label[2] = {copy(name), copy(value)};
    push(&cw_added.labels, label, sizeof label);
}

void cw_problem(const char *pointer, const char *message) {
    cw_config_problem problem = {.message = copy(message), .pointer = copy(pointer)};
    push(&cw_added.problems, &problem, sizeof problem);
}

/* The pointer to one key of an object. */
static const char *child(const char *parent, const char *key) {
    char *escaped = cw_allocate(2 * strlen(key) + 1), *end = escaped;
    for (; *key; key++) {
        if (*key == '~' || *key == '/') *end++ = '~';
        *end++ = (char)(*key == '~' ? '0' : *key == '/' ? '1' : *key);
    }
    return cw_format("%s/%s", parent, escaped);
}

void cw_refuse_unknown(cw_json config, const char *const *known) {
    for (cw_item item = {0}; cw_next(config, &item) && item.key;) {
        const char *const *name = known;
        while (*name && strcmp(*name, item.key) != 0) name++;
        if (!*name) cw_problem(child("", item.key), cw_format("unknown setting `%s`", item.key));
    }
}

void cw_run_configure(cw_json config) {
    if (callward_policy.configure) {
        callward_policy.configure(config);
    } else {
        cw_refuse_unknown(config, (const char *[]){NULL});
    }
}

cw_json cw_argument(const cw_event *event, const char *name) {
    return cw_read(child(event->phase == CW_TOOL_RESULT ? "/request_data/arguments" : "/data/arguments", name));
}

cw_json cw_state(const char *key) { return cw_read(child("/session_state", key)); }
