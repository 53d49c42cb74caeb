// Package simulate runs a plan in a small world, step by step, with or without faults.
//
// It answers "what will this rollout do?" and "what if zone b dies?":
//
//	trace, err := simulate.World{Start: now}.ControlPlane(plan, rollout.ControlPlane.Next)
//	fmt.Print(trace)
//
// The world knows the truth: which hosts work, who is in etcd, and how long a boot takes.
// It shows your step function only what a controller could see. It then carries the step
// out, and jumps to the time of the next event. The same input always gives the same run.
//
//   - Run: [World.ControlPlane], [World.Workers], [World.Fleet]
//   - Break things: [Fault]
//   - Read the result: [Trace], [Violation]
//
// A judge checks each step against the truth, and stops the run if it breaks a [Law].
// Package rollouttest runs many such worlds in your tests.
//
// # What the world assumes
//
// It starts from the plan's snapshots, and takes them for true. Apart from faults:
//
//   - A new machine comes up healthy after the boot time.
//   - A young machine that is still starting comes up too, unless it has failed its health
//     check or reports an unhealthy API server or component.
//   - Any other machine that is broken or unobservable stays so.
//   - A deletion ends after the drain time, unless it is stuck already.
//   - A repair in place ends after the boot time, and mends the machine.
//   - So does an update, unless it is stuck already. The machine stops a minute after the
//     step, and is outdated until the update ends.
//   - A new control-plane machine joins etcd as a learner, and is promoted at once. The
//     member of a deleted one is removed after the drain. Either waits while etcd would
//     refuse it, as etcd 3.6.14 does.
//   - The controller does its duties: it sees its own writes, and stores the records of a step.
package simulate
