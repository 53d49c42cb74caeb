package main

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These annotations are all that the controller remembers. Times are in RFC 3339.
const (
	prefix = "reboot.example.com/" // use a domain of your own

	keyNeeded       = prefix + "needed"        // from the agent: when it staged an image
	keyKeepCordoned = prefix + "keep-cordoned" // from a person: any value

	keyRequested = prefix + "requested"  // the ID of the boot that the agent must end
	keyStartedAt = prefix + "started-at" // when we asked for that
	keyEndedAt   = prefix + "ended-at"   // when we saw the last reboot end
	keyUpSince   = prefix + "up-since"   // a server has this one,
	keyDownSince = prefix + "down-since" // or this one
)

var isBootID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString

// A record is the annotations of one node. A missing annotation gives a zero field.
type record struct {
	requested                                      string
	needed, startedAt, endedAt, upSince, downSince time.Time
}

// readRecord never guesses. A record that we cannot read may be of a reboot that is under way.
func readRecord(node *corev1.Node, now time.Time) (record, error) {
	var problems []error
	bad := func(key, why string) {
		problems = append(problems, fmt.Errorf("node %s: annotation %s=%q %s", node.Name, key, node.Annotations[key], why))
	}
	readTime := func(key string) time.Time {
		text, found := node.Annotations[key]
		t, err := time.Parse(time.RFC3339, text)
		switch {
		case found && (err != nil || t.IsZero()):
			bad(key, "is not a time such as 2026-06-01T02:00:00Z")
		case t.After(now): // a mark from the future would hide every fallback
			bad(key, "is in the future: check the clocks")
		}
		return t
	}
	r := record{
		requested: node.Annotations[keyRequested],
		needed:    readTime(keyNeeded), startedAt: readTime(keyStartedAt), endedAt: readTime(keyEndedAt),
		upSince: readTime(keyUpSince), downSince: readTime(keyDownSince),
	}
	switch requested, started := has(node, keyRequested), has(node, keyStartedAt); {
	case requested && !isBootID(r.requested):
		bad(keyRequested, "is not a boot ID")
	case requested && !started:
		bad(keyRequested, "has no "+keyStartedAt+" beside it")
	case started && !requested:
		bad(keyStartedAt, "has no "+keyRequested+" beside it")
	}
	return r, errors.Join(problems...)
}

// beginReboot cordons and asks in one write. So a cordon is ours exactly if the node has a request.
func beginReboot(node *corev1.Node, now time.Time) {
	node.Spec.Unschedulable = true
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, keyRequested, node.Status.NodeInfo.BootID)
	stamp(node, keyStartedAt, now)
}

// endReboot need not wait until the node is Ready. Until then, a taint keeps new pods away.
func endReboot(node *corev1.Node, now time.Time) {
	if !has(node, keyKeepCordoned) {
		node.Spec.Unschedulable = false
	}
	delete(node.Annotations, keyRequested)
	delete(node.Annotations, keyStartedAt)
	stamp(node, keyEndedAt, now)
}

func markUp(node *corev1.Node, now time.Time) {
	delete(node.Annotations, keyDownSince)
	stamp(node, keyUpSince, now)
}

func markDown(node *corev1.Node, now time.Time) {
	delete(node.Annotations, keyUpSince)
	stamp(node, keyDownSince, now)
}

func has(node *corev1.Node, key string) bool { return metav1.HasAnnotation(node.ObjectMeta, key) }

func stamp(node *corev1.Node, key string, t time.Time) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, t.UTC().Format(time.RFC3339))
}
