package main

func Example() {
	main()
	// Output: victim: cp-2 (APIServerUnhealthy)
}
