from drykernel.core.scheduler import Policy, Scheduler, Signal, Wait


def order_of_steps(seed):
    scheduler, log = Scheduler(Policy(seed)), []

    def steps(name):
        for _ in range(3):
            log.append(name)
            yield

    tasks = [scheduler.spawn(name, steps(name)) for name in "abc"]
    assert scheduler.run_until(lambda: all(task.done for task in tasks))
    return "".join(log)


def test_seed_zero_takes_turns_and_other_seeds_replay():
    assert order_of_steps(0) == "abcabcabc"
    orders = [order_of_steps(seed) for seed in range(1, 6)]
    assert orders == [order_of_steps(seed) for seed in range(1, 6)]
    assert len(set(orders)) > 1


def test_a_signalled_wait_ends_only_when_it_has_come_true():
    scheduler, signal, pages = Scheduler(Policy(0)), Signal(), []

    def consumer():
        yield Wait(lambda: len(pages) >= 2, signal)
        pages.append("consumed")

    def producer():
        for page in range(2):
            pages.append(page)
            scheduler.notify(signal)
            yield

    task = scheduler.spawn("consumer", consumer())
    scheduler.spawn("producer", producer())
    assert scheduler.run_until(lambda: task.done)
    assert pages == [0, 1, "consumed"]


def test_a_deadlock_has_its_cycle_and_ends_when_a_task_is_cancelled():
    scheduler, tasks = Scheduler(Policy(0)), {}

    def wait_for(name):
        yield tasks[name].completion()

    for name, awaited in (("host", "reader"), ("reader", "compute"), ("compute", "reader")):
        tasks[name] = scheduler.spawn(name, wait_for(awaited))
    assert not scheduler.run_until(lambda: tasks["host"].done)
    assert [task.name for task in scheduler.cycle()] == ["reader", "compute"]
    scheduler.cancel(tasks["compute"])
    assert scheduler.run_until(lambda: tasks["host"].done)
    assert scheduler.cycle() == []
