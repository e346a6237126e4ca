// SPDX-License-Identifier: GPL-2.0
// For each line of input: throws from various depths, sleeps on the way, and prints a line.
#include <chrono>
#include <functional>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

void pause_briefly()
{
	std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

struct Guard {
	bool slow;
	~Guard() { if (slow) pause_briefly(); }
};

struct Visitor {
	virtual ~Visitor() = default;
	virtual int visit(int depth, const std::function<int(int)> &next) = 0;
};

struct Keeper : Visitor {
	int visit(int depth, const std::function<int(int)> &next) override
	{
		std::string name(depth, 'x');
		Guard guard{depth % 16 == 1};

		return next(depth - 1) + static_cast<int>(name.size());
	}
};

struct Rethrower : Visitor {
	int visit(int depth, const std::function<int(int)> &next) override
	{
		try {
			return next(depth - 1) + 1;
		} catch (const std::logic_error &) {
			pause_briefly();
			throw std::runtime_error("wrapped");
		}
	}
};

int descend(int depth)
{
	std::unique_ptr<Visitor> visitor;

	if (!depth) {
		pause_briefly();
		throw std::invalid_argument("bottom");
	}
	if (depth % 7)
		visitor = std::make_unique<Keeper>();
	else
		visitor = std::make_unique<Rethrower>();
	return visitor->visit(depth, descend);
}

void throw_from_each_depth()
{
	for (int depth = 0; depth < 30; depth += 2) {
		try {
			descend(depth);
		} catch (const std::exception &) {
			pause_briefly();
		}
		pause_briefly();
	}
}

} // namespace

int main()
{
	for (std::string line; std::getline(std::cin, line);) {
		std::thread other(throw_from_each_depth);

		throw_from_each_depth();
		other.join();
		std::cout << std::endl;
	}
}
