using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.Json.Nodes;

/// <summary>A callward host, over its C ABI. Any number of threads can use one at once.</summary>
internal sealed partial class Callward() : SafeHandle(IntPtr.Zero, ownsHandle: true)
{
    private const string Library = "callward_c";

    public override bool IsInvalid => handle == IntPtr.Zero;

    /// <summary>Loads a policies folder, and throws if it does not load.</summary>
    public static Callward Open(object options)
    {
        Callward host = callward_open(JsonSerializer.Serialize(options), out IntPtr error);
        return host.IsInvalid ? throw Failure(Take(error)) : host;
    }

    /// <summary>Always gives a decision. If it has <c>data</c>, that is what must run.</summary>
    public JsonNode Evaluate(object agentEvent)
    {
        byte[] json = JsonSerializer.SerializeToUtf8Bytes(agentEvent);
        return Take(callward_evaluate(this, json, (nuint)json.Length));
    }

    /// <summary>Runs any other operation, and throws if it fails.</summary>
    public JsonNode? Call(string operation, object request)
    {
        JsonNode reply = Take(callward_call(this, operation, JsonSerializer.Serialize(request)));
        return reply["error"] is null ? reply["ok"] : throw Failure(reply);
    }

    protected override bool ReleaseHandle()
    {
        callward_close(handle);
        return true;
    }

    private static InvalidOperationException Failure(JsonNode reply) => new((string?)reply["error"]?["message"]);

    /// <summary>Parses text that the library returned, and frees it.</summary>
    private static JsonNode Take(IntPtr text)
    {
        string json = Marshal.PtrToStringUTF8(text)!;
        callward_free(text);
        return JsonNode.Parse(json, documentOptions: new() { MaxDepth = 128 })!;
    }

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    private static partial Callward callward_open(string options, out IntPtr error);

    [LibraryImport(Library)]
    private static partial IntPtr callward_evaluate(Callward host, byte[] json, nuint length);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    private static partial IntPtr callward_call(Callward host, string operation, string request);

    [LibraryImport(Library)]
    private static partial void callward_free(IntPtr text);

    [LibraryImport(Library)]
    private static partial void callward_close(IntPtr host);
}
