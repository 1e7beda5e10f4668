/* Uses the C ABI from C. Run it from the repository's root, with the path of a new store. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "callward.h"

#define EXPECT(reply, part) expect(reply, part, __LINE__)

static const char START[] = "{\"type\":\"tool_call\",\"data\":{\"name\":\"start_job\"},\"context\":{\"session\":\"s1\"}}";

static void expect(char *reply, const char *part, int line) {
    if (!reply || !strstr(reply, part)) {
        fprintf(stderr, "line %d: no %s in %s\n", line, part, reply ? reply : "NULL");
        exit(1);
    }
    callward_free(reply);
}

static char *evaluate(const CallwardHost *host, const char *event) { return callward_evaluate(host, event, strlen(event)); }

static void *judge_a_few(void *host) {
    for (int round = 0; round < 5; round++) EXPECT(evaluate(host, START), "\"result\":\"ASK\"");
    return NULL;
}

static int the_starter_folder_allows(const char *event) {
    char *error = NULL;
    CallwardHost *host = callward_open("{\"policies\": \"policies/starter\"}", &error);
    char *decision = callward_evaluate(host, event, strlen(event));
    int is_allowed = strncmp(decision, "{\"result\":\"ALLOW\"", 17) == 0;
    callward_free(decision);
    callward_free(error);
    callward_close(host);
    return is_allowed;
}

static void opening_fails_with_a_reason(void) {
    const char *options[] = {NULL, "{", "{\"policies\":\"nowhere\"}", "{\"policies\":\".\",\"typo\":1}"};
    for (size_t place = 0; place < sizeof options / sizeof *options; place++) {
        char *error = NULL;
        if (callward_open(options[place], &error) || callward_open(options[place], NULL)) exit(1);
        EXPECT(error, "\"message\"");
    }
}

static void bad_input_is_denied(const CallwardHost *host) {
    EXPECT(evaluate(host, "{\"type\":\xff"), "\"cause\":\"invalid_event\"");
    EXPECT(callward_evaluate(host, START, 10), "\"result\":\"DENY\"");
    EXPECT(callward_evaluate(host, NULL, 10), "\"result\":\"DENY\"");
    EXPECT(evaluate(NULL, START), "{\"result\":\"DENY\"");
    EXPECT(callward_call(host, "nothing", NULL), "\"kind\":\"request\"");
    EXPECT(callward_call(host, NULL, NULL), "\"error\"");
    EXPECT(callward_call(NULL, "status", NULL), "\"error\"");
    EXPECT(callward_call(host, "answer", "{\"id\":\"0\",\"approved\":true}"), "\"kind\":\"approval\"");
}

static void an_approval_lets_the_call_through_once(const CallwardHost *host) {
    char request[100], *pending = callward_call(host, "approvals", NULL), *id = strstr(pending, "\"id\":\"");
    if (!id) exit(1);
    snprintf(request, sizeof request, "{%.23s,\"approved\":true}", id);
    callward_free(pending);
    EXPECT(callward_call(host, "answer", request), "\"status\":\"approved\"");
    EXPECT(evaluate(host, START), "\"result\":\"ALLOW\"");
    EXPECT(evaluate(host, START), "\"result\":\"ASK\"");
    EXPECT(callward_call(host, "records", "{\"cause\":\"approved\"}"), "\"sequence\":");
}

int main(int count, char **words) {
    char options[4096], *error = words[0];
    if (count != 2) return 2;
    if (!the_starter_folder_allows(START) || the_starter_folder_allows("{")) return 1;
    opening_fails_with_a_reason();
    snprintf(options, sizeof options, "{\"policies\":\"policies/examples/cel/own-jobs\",\"store\":\"%s\"}", words[1]);
    CallwardHost *host = callward_open(options, &error);
    if (!host || error) return 1;

    pthread_t threads[3];
    for (int place = 0; place < 3; place++) pthread_create(&threads[place], NULL, judge_a_few, host);
    for (int place = 0; place < 3; place++) pthread_join(threads[place], NULL);
    bad_input_is_denied(host);
    an_approval_lets_the_call_through_once(host);

    callward_close(host);
    callward_close(NULL);
    callward_free(NULL);
    puts("the C ABI works");
    return 0;
}
