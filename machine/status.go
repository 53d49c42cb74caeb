package machine

import "strconv"

// A Status is the reported health of one part of a machine.
type Status uint8

// The statuses. The zero value, Unreported, is not healthy.
const (
	Unreported Status = iota // nobody has said
	Healthy
	Unhealthy
	Unknown // somebody looked and could not tell
)

// ParseStatus translates the status of a Kubernetes condition for which "True"
// is good. "False" is [Unhealthy], "" is [Unreported] and anything else is
// [Unknown].
func ParseStatus[S ~string](status S) Status {
	switch status {
	case "True":
		return Healthy
	case "False":
		return Unhealthy
	case "":
		return Unreported
	}
	return Unknown
}

// Worst combines the statuses of several conditions that feed one part.
//
// Worst(Healthy, Unknown) is Unknown: the result is healthy only if all are. From worst to best,
// the statuses are [Unhealthy], [Unknown], [Unreported] and [Healthy]. The worst of none is Unreported.
func Worst(statuses ...Status) Status {
	if len(statuses) == 0 {
		return Unreported
	}
	worst := Healthy
	for _, s := range statuses {
		if s == Unhealthy {
			return s
		}
		if s != Healthy && worst != Unknown {
			worst = s
		}
	}
	return worst
}

// Failing reports whether s is [Unhealthy] or [Unknown].
func (s Status) Failing() bool { return s == Unhealthy || s == Unknown }

// String returns the status in lower case, such as "unhealthy".
func (s Status) String() string {
	switch s {
	case Unreported:
		return "unreported"
	case Healthy:
		return "healthy"
	case Unhealthy:
		return "unhealthy"
	case Unknown:
		return "unknown"
	}
	return "Status(" + strconv.Itoa(int(s)) + ")"
}
