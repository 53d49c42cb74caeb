package health

import (
	"errors"
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/internal/phrase"
)

// A Window says when a [Budget] applies. The zero Window means always.
//
// Say Next gives every midnight, and Duration is six hours. The budget then applies
// from 00:00 until just before 06:00. With a Max of zero, that is a nightly freeze.
type Window struct {
	_ [0]func()

	// Next returns the first start that is later than the given time, which is in UTC.
	// The Next method of a cron library's schedule fits. Any other answer is an error,
	// the zero time too. After the last start, return a time that is years away.
	Next func(after time.Time) time.Time

	Duration time.Duration // from each start

	// Outside makes the budget apply at all other times instead. With a Max of zero, that is a maintenance window.
	Outside bool
}

// maxOverlaps bounds the search for the end of windows that run into each other, perhaps for ever.
const maxOverlaps = 100

// at reports whether the window's budget applies at now, and when that may next change.
func (w Window) at(now time.Time) (applies bool, changesAt time.Time, err error) {
	isInside, changesAt, err := w.contains(now)
	return isInside != w.Outside, changesAt, err
}

func (w Window) contains(now time.Time) (isInside bool, changesAt time.Time, err error) {
	switch {
	case w.Next == nil && w.Outside:
		return false, time.Time{}, errors.New("Window.Next is nil, but Window.Outside is set")
	case w.Next == nil && w.Duration == 0:
		return true, time.Time{}, nil
	case w.Next == nil:
		return false, time.Time{}, fmt.Errorf("Window.Next is nil, but Window.Duration is %v", w.Duration)
	case w.Duration <= 0:
		return false, time.Time{}, fmt.Errorf("Window.Duration %v is not above zero", w.Duration)
	case now.IsZero():
		return false, time.Time{}, errors.New("a Window needs the time, but Repairs.Now is zero")
	}
	start, err := w.next(now.Add(-w.Duration))
	if err != nil {
		return false, time.Time{}, err
	}
	if start.After(now) {
		_, err = w.next(start) // so that a stuck function is found today, not on the day it is needed
		return false, start, err
	}
	end := start.Add(w.Duration)
	for range maxOverlaps {
		if start, err = w.next(start); err != nil || start.After(end) {
			break
		}
		end = start.Add(w.Duration)
	}
	return true, end, err
}

func (w Window) next(after time.Time) (time.Time, error) {
	start := w.Next(after.UTC())
	if !start.After(after) {
		return start, fmt.Errorf("Window.Next does not advance: it gives %s as the start after %s", phrase.Time(start), phrase.Time(after))
	}
	return start, nil
}
