package filters

import (
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// InDomain matches machines in one of the failure domains.
// The domain "" matches machines that have none.
func InDomain(domains ...string) Func {
	in := make(map[string]bool, len(domains))
	for _, d := range domains {
		in[d] = true
	}
	return func(m *machine.Snapshot) bool { return m != nil && in[m.FailureDomain] }
}

// AtVersion matches machines whose version is spelled exactly as one of versions.
func AtVersion(versions ...string) Func {
	return oneOf(versions, func(m *machine.Snapshot) string { return m.Version })
}

// HasLabel matches machines that have the label, even with an empty value.
func HasLabel(key string) Func {
	return func(m *machine.Snapshot) bool { return m != nil && has(m.Labels, key) }
}

// LabelIs matches machines that have the label with the given value.
func LabelIs(key, value string) Func {
	return And(HasLabel(key), func(m *machine.Snapshot) bool { return m.Labels[key] == value })
}

// HasAnnotation matches machines that have the annotation, even with an empty value.
func HasAnnotation(key string) Func {
	return func(m *machine.Snapshot) bool { return m != nil && has(m.Annotations, key) }
}

// AnnotationIs matches machines that have the annotation with the given value.
func AnnotationIs(key, value string) Func {
	return And(HasAnnotation(key), func(m *machine.Snapshot) bool { return m.Annotations[key] == value })
}

// OlderThan matches machines that at now have reached the given age.
// A machine with no creation time has no age, and does not match.
func OlderThan(age time.Duration, now time.Time) Func {
	return func(m *machine.Snapshot) bool {
		return m != nil && !m.Created.IsZero() && !now.Before(m.Created.Add(age))
	}
}

// YoungerThan matches machines that at now have not reached the given age.
// A machine with no creation time has no age, and does not match.
func YoungerThan(age time.Duration, now time.Time) Func {
	return func(m *machine.Snapshot) bool {
		return m != nil && !m.Created.IsZero() && now.Before(m.Created.Add(age))
	}
}

func has(entries map[string]string, key string) bool {
	_, ok := entries[key]
	return ok
}
