package packages

// fakeService gets no wrapper from the lines of a file that is no test.
type fakeService struct{}

func (fakeService) Get() error { return nil }
