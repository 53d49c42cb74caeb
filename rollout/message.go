package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinepolicy/machinepolicy/filters"
	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/phrase"
	"github.com/machinepolicy/machinepolicy/machine"
)

// String says in one sentence what the step is and why, naming the machines.
// It suits an event or a condition's message. The wording may change.
func (s Step) String() string {
	switch {
	case s.Action == Blocked && s.Err != nil:
		return "Blocked because " + phrase.Text(strings.TrimSuffix(s.Err.Error(), ".")) + "."
	case s.detail.hold.words != nil:
		return s.detail.hold.words.String()
	case s.Reason == ReasonBrokenMachine && s.detail.hold.variant == nil && len(s.Subjects) > 0 && !slices.ContainsFunc(s.Subjects, filters.Not(s.awaitsVerdict)):
		return s.fill("Blocked by {machines}, until that passes or the health check's timeout ends.")
	case s.Action == Update:
		return s.fill("Update {machines} in place.")
	case s.Action == Create && s.Reason == "":
		s.Reason = ReasonScaleUp
	case s.Action == Delete && s.Reason == "":
		s.Reason = ReasonScaleDown
	}
	return s.fill(cmp.Or(s.wording().step, "Nothing was decided."))
}

// wording goes by the step's own reason, since a caller may have built the step.
func (s Step) wording() wording {
	return hold{reason: s.Reason, variant: s.detail.hold.variant}.wording()
}

func (s Step) awaitsVerdict(m *machine.Snapshot) bool {
	return awaitsTimeout(s.detail.verdicts[m.Name])
}

// Remedy says what would free a step that is blocked, or that waits for something
// that may never end. It is empty for any other step. The wording may change.
func (s Step) Remedy() string {
	if s.Action == Blocked && s.Err != nil {
		return removeCause
	}
	remedy := s.fill(s.wording().remedy)
	if s.detail.majorityFailed && (s.Reason == ReasonNothingServing || s.Reason == ReasonQuorumLost) {
		remedy += " If most etcd members are lost for good, restore from a backup."
	}
	return remedy
}

// fill completes a text of a [wording]. It takes one pass, so a caller's words are never read as a gap.
func (s Step) fill(text string) string {
	machines, in := slices.Concat(s.Machines, s.Subjects), ""
	if domains := slices.Compact(slices.Sorted(slices.Values(s.Domains))); len(domains) > 0 && domains[0] != "" {
		in = " in " + phrase.List(domains, phrase.Name)
	}
	return strings.NewReplacer(
		"{names}", phrase.List(machines, phrase.Machine),
		"{machines}", phrase.List(machines, s.describe),
		"{until}", phrase.Time(cmp.Or(s.detail.hold.until, s.RecheckAt)),
		"{cause}", phrase.Text(strings.TrimSuffix(s.detail.hold.detail, ".")),
		"{count}", phrase.Count(len(s.Domains), "machine"),
		"{in}", in,
		"{sizes}", fmt.Sprintf("the pool has %d and wants %d", s.detail.size, s.detail.replicas),
	).Replace(text)
}

// describe returns the name of m, and in brackets what is notable about it.
func (s Step) describe(m *machine.Snapshot) string {
	facts := m.Summary()
	// A status that is merely missing also keeps a control-plane machine down.
	if m != nil && m.Joined && s.detail.controlPlane {
		if m.APIServer == machine.Unreported {
			facts += ", API server unreported"
		}
		if m.Etcd == machine.Unreported && s.detail.topology != machine.ExternalEtcd {
			facts += ", etcd member unreported"
		}
	}
	if m != nil && s.detail.misplaced[m.Name] {
		facts += ", misplaced"
	}
	if m != nil && s.detail.verdicts[m.Name].State == health.Unhealthy {
		facts += ", judged unhealthy"
	}
	if facts == "" {
		return phrase.Machine(m)
	}
	return phrase.Machine(m) + " (" + strings.TrimPrefix(facts, ", ") + ")"
}

// A sentence is the words of a hold that needs no names.
type sentence string

func (s sentence) String() string { return string(s) }

// String says in one sentence why the machine goes or stays. If the plan's own check finds the
// machine suspect or unhealthy, a second sentence gives that verdict. The wording may change.
func (r Rank) String() string {
	if r.verdict.State == health.Suspect || r.verdict.State == health.Unhealthy {
		return r.fate() + " " + r.verdict.String()
	}
	return r.fate()
}

func (r Rank) fate() string {
	name := phrase.Machine(r.Machine)
	switch {
	case filters.Deleting(r.Machine):
		return name + " is being deleted."
	case r.Goes && r.AheadBy != "":
		return r.order.String()
	case r.Goes:
		return name + " goes now."
	case r.Reason == ReasonOutdated:
		return name + " is updated in place now."
	case r.hold.words != nil:
		return r.hold.words.String()
	case r.Reason == ReasonNeeded && r.hold.detail != "":
		return name + " stays: " + r.hold.detail + "."
	}
	if stays := (hold{reason: r.Reason, variant: r.hold.variant}).wording().stays; stays != "" {
		return name + " stays: " + stays + "."
	}
	return name + " stays."
}
