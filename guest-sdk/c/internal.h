/* What the SDK's own files share. The records are laid out as the WIT's are. */

#ifndef CALLWARD_INTERNAL_H
#define CALLWARD_INTERNAL_H

#include <stdint.h>

#include "callward_policy.h"

typedef struct {
    const void *items;
    size_t count;
} cw_list;

typedef struct {
    uint8_t is_some;
    cw_list text;
} cw_option;

typedef struct {
    cw_list key;
    uint8_t action;
    cw_json value;
} cw_state_update;

typedef struct {
    cw_list message;
    cw_list pointer;
    uint32_t no_span[3];
    cw_option help;
} cw_config_problem;

/* What the policy has added during this call. */
typedef struct {
    cw_list updates;
    cw_list labels;
    cw_list problems;
} cw_additions;

extern cw_additions cw_added;

cw_list cw_string(const char *text);
cw_json cw_value(const char *text, size_t length);
void cw_run_configure(cw_json config);

/* Makes a block from malloc the SDK's to free. */
void *cw_adopt(void *block);
/* Ends a call. Its blocks are freed, or else kept for good. */
void cw_end_call(bool keep);

#endif
