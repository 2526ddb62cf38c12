import { Compass, Moon, LogOut, Sun, WifiOff } from "lucide-react";
import { Suspense, useEffect } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { signOut, toggleTheme, useMay, useConnected, useStore, watchNodes } from "./store";
import { Boundary } from "./ui/Boundary";
import { Loading, Notice } from "./ui/Notice";
import { Toasts } from "./ui/Toasts";
import { SignIn } from "./views/SignIn";
import { useViews } from "./views";

export function App() {
  const session = useStore((s) => s.session.status);
  const views = useViews();
  const allKnown = useStore((s) => s.previews !== undefined);
  const [location] = useLocation();
  useEffect(() => (session === "in" ? watchNodes() : undefined), [session]);
  return (
    <>
      <TopBar />
      <Disconnected />
      <main>
        {session === "checking" && <Loading what="Signing in" />}
        {session === "out" && <SignIn />}
        {session === "in" && (
          <Boundary key={location}>
            <Suspense fallback={<Loading what="Loading" />}>
              <Switch>
                {views.map(({ path, View }) => (
                  <Route key={path} path={path} component={View} />
                ))}
                <Route>
                  {allKnown && (
                    <Notice icon={Compass} title="There is no such page" page>
                      <Link href="/">See the runs</Link>
                    </Notice>
                  )}
                </Route>
              </Switch>
            </Suspense>
          </Boundary>
        )}
      </main>
      <Toasts />
    </>
  );
}

function TopBar() {
  const role = useStore((s) => s.session.role);
  const theme = useStore((s) => s.theme);
  const may = useMay();
  const views = useViews();
  const [location] = useLocation();
  return (
    <header className="topbar">
      <Link href="/" className="brand" aria-label="HydraNet War Room">
        <img src="/icon.svg" alt="" width={26} height={26} />
        <b>HydraNet</b>
        <span>War Room</span>
      </Link>
      <nav aria-label="Views">
        {views.map(
          ({ path, menu }) =>
            menu &&
            may(menu.role) && (
              <Link key={path} href={path} aria-current={location === path ? "page" : undefined}>
                {menu.label}
              </Link>
            ),
        )}
      </nav>
      {role && <span className="pill">{role}</span>}
      <button
        className="icon"
        onClick={toggleTheme}
        aria-label={`Switch to the ${theme === "dark" ? "light" : "dark"} theme`}
      >
        {theme === "dark" ? <Sun /> : <Moon />}
      </button>
      {role && (
        <button className="icon" onClick={() => signOut()} aria-label="Sign out">
          <LogOut />
        </button>
      )}
    </header>
  );
}

function Disconnected() {
  const connected = useConnected();
  return connected ? null : (
    <div className="disconnected" role="alert">
      <WifiOff />
      <b>DISCONNECTED</b>
      <span>Reconnecting. No event will be missed.</span>
    </div>
  );
}
