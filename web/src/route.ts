// Where the user is: "#/mirror?server=dr&name=orders&tab=settings".
import { useLayoutEffect, useState } from "preact/hooks";

export interface Route {
  page: string;
  server: string;
  name: string;
  tab: string;
}

export function linkTo({ page = "", ...rest }: Partial<Route>): string {
  const query = new URLSearchParams(Object.entries(rest).filter(([, value]) => value)).toString();
  return `#/${page}${query && "?"}${query}`;
}

function presentRoute(): Route {
  const [page = "", query] = location.hash.slice(2).split("?");
  const params = new URLSearchParams(query);
  return { page, server: params.get("server") ?? "", name: params.get("name") ?? "", tab: params.get("tab") ?? "" };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(presentRoute);
  useLayoutEffect(() => {
    const follow = () => setRoute(presentRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
