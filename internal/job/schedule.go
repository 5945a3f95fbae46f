package job

func (j Job) validateSchedule() error { return nil }
