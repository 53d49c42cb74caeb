// Package rollouttest tests your own reconcile step against failures.
//
//	func TestReconcile(t *testing.T) {
//		rollouttest.CheckWorkers(t, myStep)
//	}
//
// Your function gets a plan and the time, and returns a step. The plan is what your controller
// would see, so convert it to your own types, and convert your decision back. The laws take
// their limits from that plan, so pass your own settings in [Like].
//
// The step needs its Action, its Domains or Machines, its Setbacks, and its RecheckAt if it
// has one. An update has its machines in Subjects. The machines need only their names.
//
// A plan has InPlace or Fixed only if an option sets it. Only then may an update hang or fall back.
// So a reboot loop is tested like this:
//
//	rollouttest.CheckWorkers(t, myStep, rollouttest.Like(rollout.Workers{Fixed: true}))
//
// A suite's own health check marks machines, as a second controller would. With the fault
// [simulate.SpecCrashes], the plan has a MinReady that is long enough to see the crash.
//
// A suite draws small pools and faults, and runs each in a [simulate.World] until it rests.
// If a [simulate.Law] is broken, the suite shrinks the scenario, and prints the law and a timeline.
//
//   - Suites: [CheckControlPlane], [CheckWorkers]
//   - Options: [Like], [Vary], [Strict], [Without], [WithoutHealthCheck]
//
// No option switches a law off. Inputs come from [pgregory.net/rapid], with 20 scenarios to
// a check: -rapid.checks sets how many checks, and -rapid.seed repeats a run.
package rollouttest
