// Starting a background job needs approval. An unattended turn controls its own session's jobs, and
// never waits. The argument is the folder policies/examples/cel/own-jobs.

using System.Text.Json.Nodes;

using Callward host = Callward.Open(new { policies = args[0] });
object chat = new { session = "s1", interactive = true };
object reminder = new { session = "s1", interactive = false };
object stranger = new { session = "s2", interactive = false };
object start = new { name = "start_job", arguments = new { command = "make" } };

JsonNode asked = Judge("start a job", start, chat);
host.Call("answer", new { id = (string?)asked["approval"]?["id"], approved = true, by = "operator" });
Judge("start it, once approved", start, chat);
host.Evaluate(new { type = "tool_result", data = new { result = "job-1" }, request_data = start, context = chat });

Judge("check it, unattended", new { name = "check_job", arguments = new { JobId = "job-1" } }, reminder);
Judge("cancel it, unattended", new { name = "check_job", arguments = new { JobId = "job-1", Cancel = "True" } }, reminder);
Judge("cancel it from another session", new { name = "check_job", arguments = new { JobId = "job-1", Cancel = true } }, stranger);
Judge("start another, unattended", start, reminder);

JsonNode Judge(string what, object call, object context)
{
    JsonNode decision = host.Evaluate(new { type = "tool_call", data = call, context });
    string? canonical = decision["data"]?["arguments"]?.ToJsonString();
    Console.WriteLine($"{what}: {decision["result"]} ({decision["cause"]}) {canonical}".TrimEnd());
    return decision;
}
