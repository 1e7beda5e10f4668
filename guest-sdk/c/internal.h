/* What the SDK's own files share. The records are laid out as the canonical ABI lays out those of
 * the WIT, so that the host can read them where they are. */

#ifndef CALLWARD_INTERNAL_H
#define CALLWARD_INTERNAL_H

#include <stdint.h>

#include "callward_policy.h"

/* A WIT list. A WIT string is a list of bytes. */
typedef struct {
    const void *items;
    size_t count;
} cw_list;

/* A WIT option<string>. */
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
    cw_list name;
    cw_list value;
} cw_session_label;

typedef struct {
    cw_list message;
    cw_list pointer;
    uint32_t no_span[3]; /* An option<span>, which is always none. */
    cw_option help;
} cw_config_problem;

/* What the policy has added during this call. */
typedef struct {
    cw_list updates;  /* Of cw_state_update. */
    cw_list labels;   /* Of cw_session_label. */
    cw_list problems; /* Of cw_config_problem. */
} cw_additions;

extern cw_additions cw_added;

/* The cw_json of a value that is missing or null. */
#define CW_ABSENT ((cw_json){NULL, 0})

/* A C string as a WIT string, without copying it. NULL gives an empty one. */
cw_list cw_string(const char *text);

/* JSON text as a value. No text, or `null`, gives an absent value. */
cw_json cw_value(const char *text, size_t length);

/* Calls the policy's `configure`. A policy that has none takes no settings. */
void cw_run_configure(cw_json config);

/* Hands a block from malloc over to the SDK, and returns it. */
void *cw_adopt(void *memory);

/* Each of these ends a call, and empties cw_added. The first frees the call's memory, and the
 * second keeps it for good. */
void cw_end_call_and_free(void);
void cw_end_call_and_keep(void);

#endif
