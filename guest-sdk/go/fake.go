package callward

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Fields are the keys of an event for a unit test, such as "session_state", "context" and "facts".
type Fields map[string]any

// NewEvent makes an event for a unit test. It panics if a value cannot be written as JSON.
func NewEvent(phase Phase, data any, fields ...Fields) *Event {
	whole := Fields{"type": phase, "data": data}
	for _, more := range fields {
		for key, value := range more {
			whole[key] = value
		}
	}
	text, err := json.Marshal(whole)
	if err != nil {
		panic(err)
	}
	core := struct {
		Context Turn `json:"context"`
		Tool    Tool `json:"tool"`
	}{Context: Turn{Interactive: true}}
	if err := json.Unmarshal(text, &core); err != nil {
		panic(err)
	}
	read := func(pointer string) []byte { return valueAt(text, pointer) }
	return &Event{Phase: phase, Turn: core.Context, Tool: core.Tool, read: read}
}

// NewToolCall makes a tool call for a unit test.
func NewToolCall(name string, arguments map[string]any, fields ...Fields) *Event {
	own := Fields{"target": name, "tool": Tool{Name: name}}
	return NewEvent(PhaseToolCall, call(name, arguments), append([]Fields{own}, fields...)...)
}

// NewToolResult makes the successful result of a call, for a unit test.
func NewToolResult(name string, arguments map[string]any, result any, fields ...Fields) *Event {
	own := Fields{"target": name, "tool": Tool{Name: name}, "request_data": call(name, arguments)}
	data := Fields{"result": result, "is_error": false}
	return NewEvent(PhaseToolResult, data, append([]Fields{own}, fields...)...)
}

func call(name string, arguments map[string]any) Fields {
	if arguments == nil {
		arguments = map[string]any{}
	}
	return Fields{"name": name, "arguments": arguments}
}

// valueAt returns the JSON at a pointer, or nil if nothing is there.
func valueAt(value json.RawMessage, pointer string) []byte {
	for _, segment := range strings.Split(pointer, "/")[1:] {
		key := strings.ReplaceAll(strings.ReplaceAll(segment, "~1", "/"), "~0", "~")
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if json.Unmarshal(value, &object) == nil {
			value = object[key]
			continue
		}
		index, err := strconv.Atoi(key)
		if err != nil || json.Unmarshal(value, &list) != nil || index < 0 || index >= len(list) {
			return nil
		}
		value = list[index]
	}
	return value
}
