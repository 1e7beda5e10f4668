/* Memory, and what a policy adds to its verdict or finds in its configuration. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

cw_additions cw_added;

/* One allocation, in a linked list of them. */
typedef struct block {
    struct block *next;
    void *memory;
} block;

/* The allocations of the current call. */
static block *call_blocks;

/* Those that are kept for good. They stay in a list so that a leak checker can reach them. */
static block *kept_blocks;

void *cw_adopt(void *memory) {
    block *added = malloc(sizeof *added);
    if (!added || !memory) {
        abort();
    }
    *added = (block){.next = call_blocks, .memory = memory};
    call_blocks = added;
    return memory;
}

void *cw_allocate(size_t size) {
    /* calloc may give NULL for no bytes. */
    return cw_adopt(calloc(size ? size : 1, 1));
}

void cw_end_call_and_free(void) {
    while (call_blocks) {
        block *first = call_blocks;
        call_blocks = first->next;
        free(first->memory);
        free(first);
    }
    cw_added = (cw_additions){0};
}

void cw_end_call_and_keep(void) {
    while (call_blocks) {
        block *first = call_blocks;
        call_blocks = first->next;
        first->next = kept_blocks;
        kept_blocks = first;
    }
    cw_added = (cw_additions){0};
}

const char *cw_format(const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(NULL, 0, format, values);
    va_end(values);
    if (length < 0) {
        abort();
    }

    size_t size = (size_t)length + 1;
    char *text = cw_allocate(size);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

cw_list cw_string(const char *text) {
    if (!text) {
        return (cw_list){"", 0};
    }
    return (cw_list){text, strlen(text)};
}

/* The host reads the text after the policy has returned, when its stack frame is gone. */
static cw_list copy_string(const char *text) {
    return cw_string(cw_format("%s", text));
}

static void push(cw_list *list, const void *item, size_t item_size) {
    size_t old_size = list->count * item_size;
    char *items = cw_allocate(old_size + item_size);
    if (list->count > 0) {
        memcpy(items, list->items, old_size);
    }
    memcpy(items + old_size, item, item_size);
    *list = (cw_list){items, list->count + 1};
}

void cw_update(cw_action action, const char *key, cw_json value) {
    const char *json = value.text ? cw_format("%.*s", (int)value.length, value.text) : "null";
    cw_state_update update = {
        .key = copy_string(key),
        .action = (uint8_t)action,
        .value = {json, strlen(json)},
    };
    push(&cw_added.updates, &update, sizeof update);
}

void cw_label(const char *name, const char *value) {
    cw_session_label label = {.name = copy_string(name), .value = copy_string(value)};
    push(&cw_added.labels, &label, sizeof label);
}

void cw_problem(const char *pointer, const char *message) {
    cw_config_problem problem = {.message = copy_string(message), .pointer = copy_string(pointer)};
    push(&cw_added.problems, &problem, sizeof problem);
}

/* The JSON pointer to one key of the object at `parent`. */
static const char *child_pointer(const char *parent, const char *key) {
    char *escaped = cw_allocate(2 * strlen(key) + 1);
    char *out = escaped;
    for (; *key; key++) {
        if (*key == '~' || *key == '/') {
            *out++ = '~';
            *out++ = *key == '~' ? '0' : '1';
        } else {
            *out++ = *key;
        }
    }
    return cw_format("%s/%s", parent, escaped);
}

static bool contains(const char *const *names, const char *name) {
    for (; *names; names++) {
        if (strcmp(*names, name) == 0) {
            return true;
        }
    }
    return false;
}

void cw_refuse_unknown(cw_json config, const char *const *known) {
    cw_item item = {0};
    while (cw_next(config, &item) && item.key) {
        if (!contains(known, item.key)) {
            cw_problem(child_pointer("", item.key), cw_format("unknown setting `%s`", item.key));
        }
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
    bool is_result = event->phase == CW_TOOL_RESULT;
    const char *arguments = is_result ? "/request_data/arguments" : "/data/arguments";
    return cw_read(child_pointer(arguments, name));
}

cw_json cw_state(const char *key) {
    return cw_read(child_pointer("/session_state", key));
}
