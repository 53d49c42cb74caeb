package simulate

import "errors"

// An etcd answers membership requests as etcd 3.6.14 does with its default settings.
type etcd []member

type member struct{ learner, started, live bool }

var (
	errNoAnswer         = errors.New("no answer")
	errUnhealthy        = errors.New("unhealthy cluster")
	errTooManyLearners  = errors.New("too many learner members in cluster")
	errNotEnoughStarted = errors.New("re-configuration failed due to not enough started members")
)

func isMajority(part, whole int) bool { return 2*part > whole }

func (e etcd) voters() (total, started, live int) {
	for _, m := range e {
		if m.learner {
			continue
		}
		if total++; m.started {
			started++
		}
		if m.live {
			live++
		}
	}
	return total, started, live
}

func (e etcd) hasQuorum() bool {
	voters, _, live := e.voters()
	return isMajority(live, voters)
}

func (e etcd) addLearner() error {
	switch voters, _, live := e.voters(); {
	case !isMajority(live, voters+1) && (voters != 1 || live != 1): // or one member could never become two
		return errUnhealthy
	case voters < len(e):
		return errTooManyLearners
	}
	return nil
}

func (e etcd) remove(m member) error {
	voters, started, live := e.voters()
	if m.started {
		started--
	}
	switch {
	case !m.learner && !isMajority(started, voters-1):
		return errNotEnoughStarted
	case !m.learner && m.live && !isMajority(live-1, voters-1):
		return errUnhealthy
	case !e.hasQuorum():
		return errNoAnswer
	}
	return nil
}
