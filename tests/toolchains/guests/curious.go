package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"callward"
)

type curious struct{}

var garbage [][]byte

func (*curious) Evaluate(event *callward.Event) (callward.Verdict, error) {
	allow := callward.Allow()
	switch event.Tool.Name {
	case "open":
		path, _, _ := callward.Argument[string](event, "path")
		mode, _, _ := callward.Argument[string](event, "mode")
		_, err := os.OpenFile(path, map[string]int{"r": os.O_RDONLY, "w": os.O_CREATE | os.O_WRONLY}[mode], 0o600)
		return allow, err
	case "environment":
		return allow.WithReason(cmp.Or(os.Getenv("PRIVATE_VARIABLE"), "none")), nil
	case "clock":
		text, _, _ := callward.Get[string](event, "/time")
		return allow.WithReason(fmt.Sprint(time.Now().Unix(), " ", text)), nil
	case "print":
		for number := range 5000 {
			fmt.Println("line", number)
		}
		return allow, nil
	case "spin":
		for {
			runtime.Gosched()
		}
	case "fail":
		panic("broken")
	case "true":
		return callward.Verdict{}, nil
	case "half":
		return allow.WithReason("é"[:1]), nil
	case "rules":
		return callward.Ask("Both.").NameRule("a + b", "").NameRule("c", "Why."), nil
	case "echo":
		text, _, err := callward.Argument[string](event, "text")
		garbage = append(garbage[:len(garbage)%8], make([]byte, 100_000))
		return allow.WithReason(fmt.Sprint(len(text), text[len(text)-4:], len(event.Turn.Session))), err
	}
	facts, err1 := event.Facts()
	key, err2 := callward.State[string](event, "key")
	seen, _, err3 := event.Label("seen")
	reason := fmt.Sprintf("%s %s %s %s %s",
		event.Turn.Session, event.Turn.Agents[1], facts.Commands[0].Program, cmp.Or(key, "-"), cmp.Or(seen, "-"))
	return allow.WithReason(reason).Set("key", "kept").SetLabel("seen", "yes"), errors.Join(err1, err2, err3)
}

func init() {
	phases := []callward.Phase{callward.PhaseToolCall, callward.PhaseToolResult}
	callward.Export(&curious{}, callward.Description{Name: "curious", Phases: phases})
}

func main() {}
