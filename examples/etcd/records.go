package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/rollout"
)

// records is what the controller stores. Under Kubernetes, it would be objects and annotations.
type records struct {
	Machines    map[string]*record
	Serial      int  // of the latest machine
	Served      bool // etcd has answered at least once
	Setbacks    rollout.Setbacks
	LastAttempt health.Attempt
}

// A record is what is stored about one machine.
type record struct {
	Name, Zone, Image  string
	Quota              int64
	PeerURL, ClientURL string
	Attempt            health.Attempt // the latest when it was created

	Joined   bool // it has worked as a voter; there is no node to wait for
	Working  bool
	Updating bool

	Created, Since, UpdatedAt, DeletingSince time.Time
}

func (r *record) deleting() bool { return !r.DeletingSince.IsZero() }

func (c *controller) load() (*records, error) {
	r := &records{Machines: map[string]*record{}}
	data, err := os.ReadFile(c.recordsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("%s: %w", c.recordsFile, err)
	}
	return r, nil
}

// save stores all of the records, or none.
func (c *controller) save(r *records, why string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.recordsFile+".new", data, 0o600); err != nil {
		return err
	}
	return c.did(why, os.Rename(c.recordsFile+".new", c.recordsFile))
}

// addRecord adds the machine of a create step to the records, without saving them.
func (c *controller) addRecord(v *view, step rollout.Step, want spec) (err error) {
	v.Serial++
	m := &record{
		Name: fmt.Sprint("m", v.Serial), Zone: step.Domains[0], Image: want.image, Quota: want.quota,
		Attempt: v.LastAttempt, Created: v.now,
	}
	v.Machines[m.Name] = m
	m.PeerURL, m.ClientURL, err = c.hosts.reserve(m.Name, m.Zone)
	return err
}
