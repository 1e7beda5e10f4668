/* Uses the C ABI from C. Run it from the repository's root, with the path of a new store. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "callward.h"

#define CHECK(condition) check(condition, #condition, __LINE__)
#define EXPECT(reply, part) expect(reply, part, __LINE__)

enum { THREADS = 3, CALLS_PER_THREAD = 5, ID_LENGTH = 16 };

static const char START_JOB[] =
    "{\"type\":\"tool_call\",\"data\":{\"name\":\"start_job\"},\"context\":{\"session\":\"s1\"}}";

static void check(int holds, const char *condition, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s is false\n", line, condition);
        exit(1);
    }
}

/* Checks that a reply holds some text, and frees the reply. */
static void expect(char *reply, const char *part, int line) {
    if (!reply || !strstr(reply, part)) {
        fprintf(stderr, "line %d: no %s in %s\n", line, part, reply ? reply : "NULL");
        exit(1);
    }
    callward_free(reply);
}

static char *evaluate(const CallwardHost *host, const char *event) {
    return callward_evaluate(host, event, strlen(event));
}

/* docs/c.md quotes this function. */
static int the_starter_folder_allows(const char *event) {
    char *error = NULL;
    CallwardHost *host = callward_open("{\"policies\": \"policies/starter\"}", &error);
    char *decision = callward_evaluate(host, event, strlen(event));
    puts(decision);
    const char *allow = "{\"result\":\"ALLOW\"";
    int is_allowed = strncmp(decision, allow, strlen(allow)) == 0;
    callward_free(decision);
    callward_free(error);
    callward_close(host);
    return is_allowed;
}

static void opening_fails_with_a_reason(void) {
    const char *options[] = {
        NULL,
        "{",
        "{\"policies\":\"nowhere\"}",
        "{\"policies\":\".\",\"typo\":1}",
    };
    for (size_t index = 0; index < sizeof options / sizeof *options; index++) {
        char *error = NULL;
        CHECK(callward_open(options[index], &error) == NULL);
        EXPECT(error, "\"message\"");
        CHECK(callward_open(options[index], NULL) == NULL);
    }
}

static CallwardHost *open_with_store(const char *store) {
    char options[4096];
    snprintf(options, sizeof options,
             "{\"policies\":\"policies/examples/cel/own-jobs\",\"store\":\"%s\"}", store);
    /* This starts as something other than NULL, to show that success clears it. */
    char *error = options;
    CallwardHost *host = callward_open(options, &error);
    CHECK(host != NULL);
    CHECK(error == NULL);
    return host;
}

static void *judge_a_few(void *host) {
    for (int call = 0; call < CALLS_PER_THREAD; call++) {
        EXPECT(evaluate(host, START_JOB), "\"result\":\"ASK\"");
    }
    return NULL;
}

static void threads_share_a_host(CallwardHost *host) {
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) {
        CHECK(pthread_create(&threads[index], NULL, judge_a_few, host) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
}

static void bad_input_is_denied(const CallwardHost *host) {
    EXPECT(evaluate(host, "{\"type\":\xff"), "\"cause\":\"invalid_event\"");
    EXPECT(callward_evaluate(host, START_JOB, 10), "\"result\":\"DENY\"");
    EXPECT(callward_evaluate(host, NULL, 10), "\"result\":\"DENY\"");
    EXPECT(evaluate(NULL, START_JOB), "{\"result\":\"DENY\"");
    EXPECT(callward_call(host, "nothing", NULL), "\"kind\":\"request\"");
    EXPECT(callward_call(host, NULL, NULL), "\"error\"");
    EXPECT(callward_call(NULL, "status", NULL), "\"error\"");
    EXPECT(callward_call(host, "answer", "{\"id\":\"0\",\"approved\":true}"),
           "\"kind\":\"approval\"");
}

static void an_approval_lets_the_call_through_once(const CallwardHost *host) {
    char *pending = callward_call(host, "approvals", NULL);
    const char *id_key = "\"id\":\"";
    const char *found = strstr(pending, id_key);
    CHECK(found != NULL);
    char request[100];
    snprintf(request, sizeof request, "{\"id\":\"%.*s\",\"approved\":true}", ID_LENGTH,
             found + strlen(id_key));
    callward_free(pending);

    EXPECT(callward_call(host, "answer", request), "\"status\":\"approved\"");
    EXPECT(evaluate(host, START_JOB), "\"result\":\"ALLOW\"");
    EXPECT(evaluate(host, START_JOB), "\"result\":\"ASK\"");
    EXPECT(callward_call(host, "records", "{\"cause\":\"approved\"}"), "\"sequence\":");
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    CHECK(the_starter_folder_allows(START_JOB));
    CHECK(!the_starter_folder_allows("{"));
    opening_fails_with_a_reason();

    CallwardHost *host = open_with_store(argv[1]);
    threads_share_a_host(host);
    bad_input_is_denied(host);
    an_approval_lets_the_call_through_once(host);
    callward_close(host);

    callward_close(NULL);
    callward_free(NULL);
    puts("the C ABI works");
    return 0;
}
