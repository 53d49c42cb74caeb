package main

func Example() {
	main()
	// Output:
	// victim: cp-3 (Outdated)
	// Delete cp-3 (outdated, API server unhealthy) to advance the rollout.
}
