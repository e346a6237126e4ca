// SPDX-License-Identifier: GPL-2.0

import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Java programs that hang. Usage: Server server | busy | threads COUNT */
public class Server {
	static final Semaphore arrived = new Semaphore(0);
	static final List<Object> kept = new ArrayList<>();

	interface Body {
		void run() throws Exception;
	}

	/** Its field must not be taken for that of Thread. */
	static class Worker extends Thread {
		final String name = "wrong";
		final Body body;

		Worker(String name, Body body) {
			super(name);
			this.body = body;
		}

		public void run() {
			try {
				body.run();
			} catch (Exception error) {
				throw new IllegalStateException(error);
			}
		}
	}

	static void start(String name, Body body) {
		new Worker(name, body).start();
	}

	static void hang() {
		arrived.release();
		for (;;)
			LockSupport.park();
	}

	static void transfer(Object from, Object to, CyclicBarrier both) throws Exception {
		synchronized (from) {
			both.await();
			arrived.release();
			synchronized (to) {
				to.notify();
			}
		}
	}

	static void lockBoth(Lock first, Lock second, CyclicBarrier both) throws Exception {
		first.lock();
		both.await();
		arrived.release();
		second.lock();
	}

	static class Step {
		void inner(boolean last) {
			if (last)
				arrived.release();
			LockSupport.parkNanos(last ? Long.MAX_VALUE / 2 : 1);
		}
	}

	static class LaterStep extends Step {
		void inner(boolean last) {
		}
	}

	static void middle(Step step, boolean last) {
		step.inner(last);
	}

	static void outer(Step step, boolean last) {
		middle(step, last);
	}

	/** With -Xbatch, outer() has been compiled by its last call, with its callees inlined. */
	static void warmUp() {
		for (int count = 1; ; count++)
			outer(new Step(), count >= 3000);
	}

	static class SlowToLoad {
		static {
			hang();
		}
	}

	static void serveHttp() throws Exception {
		HttpServer web = HttpServer.create(
			new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

		web.createContext("/", exchange -> hang());
		web.setExecutor(Executors.newFixedThreadPool(2));
		web.start();
		for (int i = 0; i < 2; i++) {
			Socket client = new Socket(InetAddress.getLoopbackAddress(),
						   web.getAddress().getPort());

			client.getOutputStream().write("GET / HTTP/1.0\r\n\r\n".getBytes());
			kept.add(client);
		}
	}

	static void server() throws Exception {
		Object a = new Object(), b = new Object(), signal = new Object();
		Lock c = new ReentrantLock(), d = new ReentrantLock();
		CyclicBarrier monitors = new CyclicBarrier(2), locks = new CyclicBarrier(2);

		serveHttp();
		start("monitor-left", () -> transfer(a, b, monitors));
		start("monitor-right", () -> transfer(b, a, monitors));
		start("lock-left", () -> lockBoth(c, d, locks));
		start("lock-right", () -> lockBoth(d, c, locks));
		start("a long n\u00e4me, \u540d", () -> Class.forName("Server$SlowToLoad"));
		start("compiled", Server::warmUp);
		start("notified", () -> {
			synchronized (signal) {
				arrived.release();
				signal.wait();
			}
		});
		arrived.acquire(9);
		start("notifier", () -> {
			synchronized (signal) {
				signal.notify();
				hang();
			}
		});
		arrived.acquire();
		System.out.println("ready");
		// Loading this class makes the JVM discard the compiled code that is in use.
		System.in.read();
		Class.forName("Server$LaterStep");
		System.out.println("discarded");
	}

	static void a2() {
		LockSupport.parkNanos(2000000);
	}

	static void a1() {
		a2();
	}

	static void b1() {
		kept.add(new byte[100000]);
		kept.clear();
		LockSupport.parkNanos(2000000);
	}

	static void churn() {
		for (;;) {
			a1();
			b1();
			start("short", Thread::yield);
		}
	}

	static void descend(int depth) {
		if (depth > 0)
			descend(depth - 1);
		hang();
	}

	public static void main(String[] args) throws Exception {
		if (args[0].equals("server")) {
			server();
		} else if (args[0].equals("busy")) {
			start("churn", Server::churn);
		} else {
			for (int i = 0; i < Integer.parseInt(args[1]); i++)
				start("worker-" + i, () -> descend(10));
			arrived.acquire(Integer.parseInt(args[1]));
		}
		System.out.println("ready");
		hang();
	}
}
