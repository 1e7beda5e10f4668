package callward

// Joins the exported policy to the WIT world callward:policy@1.1.0. The result is a core module,
// which the host makes into a component.

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

// The cases of the WIT's enums and of its results, in their order.
var (
	phases = []Phase{
		PhaseRequest, PhaseLLMRequest, PhaseToolCall, PhaseToolResult, PhaseLLMResponse, PhaseResponse,
	}
	outcomes = []Outcome{OutcomeAbstain, OutcomeAllow, OutcomeAsk, OutcomeDeny}
	actions  = []string{"set", "increment", "delete", "append"}
	success  = words{0}
	failure  = words{1}
)

//go:wasmimport callward:policy/host@1.1.0 read
func hostRead(pointer string, result uint32)

//go:wasmimport callward:policy/host@1.1.0 name-rule
func hostNameRule(name string, hasReason bool, reason string)

//go:wasmimport callward:policy/host@1.1.0 abort
func hostAbort(message string)

//go:wasmexport callward:policy/guard@1.1.0#describe
func describe() uint32 {
	if exported.policy == nil {
		hostAbort("no policy is exported: call callward.Export in an init function, not in main")
	}
	description := exported.description
	var numbers []byte
	for _, phase := range description.Phases {
		number := slices.Index(phases, phase)
		if number < 0 {
			hostAbort(fmt.Sprintf("%q is no phase", phase))
		}
		numbers = append(numbers, byte(number))
	}
	name, version := lowerString(description.Name), lowerString(description.Version)
	return slices.Concat(name, version, lowerBytes(numbers)).store()
}

//go:wasmexport callward:policy/guard@1.1.0#configure
func configure(config, configLength, _, _ uint32) uint32 {
	defer abortOnPanic()
	text := stringAt(config, configLength)
	releaseAll()
	if err := Configure(exported.policy, text); err != nil {
		return slices.Concat(failure, lowerList([]error{err}, lowerProblem)).store()
	}
	return slices.Concat(success, lowerList(exported.description.Rules, lowerString)).store()
}

// Its parameters are the fields of the WIT's event, flattened in order.
//
//go:wasmexport callward:policy/guard@1.1.0#evaluate
func evaluate(
	phase, session, sessionLength, turn, turnLength, agents, agentCount, interactive, background,
	_, tool, toolLength, server, serverLength uint32,
) uint32 {
	defer abortOnPanic()
	event := &Event{
		Phase: phases[phase],
		Turn: Turn{
			Session:     stringAt(session, sessionLength),
			ID:          stringAt(turn, turnLength),
			Interactive: interactive != 0,
			Background:  background != 0,
		},
		Tool: Tool{Name: stringAt(tool, toolLength), Server: stringAt(server, serverLength)},
		read: read,
	}
	for index := range agentCount {
		name := stringAt(wordAt(agents, 2*index), wordAt(agents, 2*index+1))
		event.Turn.Agents = append(event.Turn.Agents, name)
	}
	releaseAll()

	verdict, err := exported.policy.Evaluate(event)
	var lowered words
	if err == nil {
		lowered, err = lowerVerdict(verdict)
	}
	if err != nil {
		return slices.Concat(failure, lowerString(err.Error())).store()
	}
	// The WIT's verdict cannot gain a field, so these go to the host by a call.
	for _, rule := range verdict.Rules {
		hostNameRule(validText(rule.Name), rule.Reason != "", validText(rule.Reason))
	}
	return slices.Concat(success, lowered).store()
}

func read(pointer string) []byte {
	defer releaseAll()
	result := words{0, 0, 0}.store()
	hostRead(validText(pointer), result)
	if wordAt(result, 0) == 0 {
		return nil
	}
	return copyAt(wordAt(result, 1), wordAt(result, 2))
}

func lowerProblem(err error) words {
	problem := &ConfigError{}
	errors.As(err, &problem)
	noSpan := words{0, 0, 0}
	message := lowerString(err.Error())
	return slices.Concat(message, lowerString(problem.At), noSpan, lowerOptional(problem.Help))
}

func lowerVerdict(verdict Verdict) (words, error) {
	outcome := slices.Index(outcomes, verdict.Outcome)
	if outcome < 0 {
		return nil, errors.New("its verdict has no outcome: start from Abstain, Allow, Ask or Deny")
	}
	var replacement []byte
	if verdict.Replacement != nil {
		var err error
		if replacement, err = json.Marshal(verdict.Replacement); err != nil {
			return nil, err
		}
	}
	var updates []words
	for _, update := range verdict.StateUpdates {
		lowered, err := lowerUpdate(update)
		if err != nil {
			return nil, err
		}
		updates = append(updates, lowered)
	}
	return slices.Concat(
		words{uint32(outcome)},
		lowerOptional(verdict.Reason),
		lowerOptional(verdict.Rule),
		lowerOptional(string(replacement)),
		lowerList(updates, slices.Clone),
		lowerList(verdict.Labels, lowerLabel),
	), nil
}

func lowerUpdate(update StateUpdate) (words, error) {
	action := slices.Index(actions, update.Action)
	if action < 0 {
		return nil, fmt.Errorf("%q is no action on state", update.Action)
	}
	value, err := json.Marshal(update.Value)
	if err != nil {
		return nil, err
	}
	return slices.Concat(lowerString(update.Key), words{uint32(action)}, lowerBytes(value)), nil
}

func lowerLabel(label Label) words {
	return slices.Concat(lowerString(label.Name), lowerString(label.Value))
}

// abortOnPanic makes the panic's message, and the line of the author's code, the decision's reason.
func abortOnPanic() {
	value := recover()
	if value == nil {
		return
	}
	message := fmt.Sprint("panic: ", value)
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "main.") {
			message += fmt.Sprintf(" (%s:%d)", path.Base(frame.File), frame.Line)
			break
		}
	}
	hostAbort(validText(message))
}
